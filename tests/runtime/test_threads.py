import threading
from concurrent.futures import ThreadPoolExecutor

import torch

from medleaf.runtime.threads import map_batches


def in_a_new_thread(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def test_callers_at_once_leave_the_number_of_threads_as_it_was():
    before, working, finish = torch.get_num_threads(), threading.Event(), threading.Event()

    def wait(_):
        working.set()
        finish.wait()
        return torch.get_num_threads()

    torch.set_num_threads(8)
    try:
        with ThreadPoolExecutor(1) as caller:
            first = caller.submit(lambda: list(map_batches(wait, [0, 1])))
            working.wait()
            meanwhile = in_a_new_thread(torch.get_num_threads)
            finish.set()
        assert (meanwhile, in_a_new_thread(torch.get_num_threads), first.result()) == (8, 8, [2, 2])
    finally:
        torch.set_num_threads(before)
