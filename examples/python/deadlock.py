"""Two threads take the same two locks in opposite orders, so the program never ends."""
import threading

accounts = threading.Lock()
journal = threading.Lock()
both_hold_one = threading.Barrier(2)  # makes the unlucky timing happen on every run


def debit():
    with accounts:
        both_hold_one.wait()
        with journal:
            pass


def credit():
    with journal:
        both_hold_one.wait()
        with accounts:
            pass


threads = [threading.Thread(target=debit), threading.Thread(target=credit)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
