# expect: leaked=0 unjoined=0 outlived=3
# Each client starts a daemon thread that loops on Queue.get(); close() never
# sends the sentinel, so every closed client leaves its thread behind.
import queue
import sys
import threading
import time

FIXED = sys.argv[1:2] == ["fixed"]


class Client:
    def __init__(self) -> None:
        self.delivered: list[str] = []
        self._outbox: queue.Queue[str | None] = queue.Queue()
        self._sender = threading.Thread(target=self._deliver, daemon=True)
        self._sender.start()  # created-here

    def _deliver(self) -> None:
        while (message := self._outbox.get()) is not None:
            self.delivered.append(message)
            self._outbox.task_done()

    def send(self, message: str) -> None:
        self._outbox.put(message)

    def close(self) -> None:
        self._outbox.join()
        if FIXED:
            self._outbox.put(None)
            self._sender.join()


def notify_users() -> None:
    for user in range(3):
        client = Client()
        client.send(f"hello {user}")
        client.close()
        assert len(client.delivered) == 1


def main() -> int:
    notify_users()
    time.sleep(0.1)
    return 0


if __name__ == "__main__":
    sys.exit(main())
