"""A server's queue and jobs, without its ports."""

import threading

from brevilex.runtime.contents import Contents
from brevilex.runtime.dispatcher import Dispatcher
from brevilex.runtime.execution import Executor
from brevilex.runtime.job_queue import Queue
from brevilex.runtime.jobs import Jobs
from brevilex.runtime.methods import Method
from brevilex.runtime.metrics import Metrics

TRAIN = "phonotactics train"


class Replica:
    """It runs nothing until its dispatcher is started."""

    def __init__(self, store, runner=None):
        self.queue = Queue(store, [TRAIN], Metrics([TRAIN]))
        self.dispatcher = Dispatcher(self.queue, runner, 1, threading.Event())
        self.jobs = Jobs(self.queue, self.dispatcher, 10)

    def train(self, lexicon, **fields):
        method = Method.named(TRAIN)
        request = method.request_type(lexicon=lexicon, **fields)
        job = Executor(Contents(self.queue.store)).job(method, request)
        return self.jobs.submit(job, request.run.request_id).name
