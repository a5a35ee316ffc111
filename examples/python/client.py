"""Each request makes a client, whose thread nothing ever stops."""
import queue
import threading


class Client:
    def __init__(self):
        self.outbox = queue.Queue()
        threading.Thread(target=self.deliver, name="sender", daemon=True).start()

    def deliver(self):
        while True:
            print(self.outbox.get())


def handle_request():
    Client()


if __name__ == "__main__":
    for _ in range(3):
        handle_request()
