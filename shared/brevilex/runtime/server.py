"""Assemble and run the gRPC server."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc
import prometheus_client
from google.longrunning.operations_pb2 import Operation
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from brevilex.core.errors import InputError
from brevilex.core.services import service_modules
from brevilex.runtime import security
from brevilex.runtime.calls import Calls
from brevilex.runtime.dispatcher import Dispatcher, Runner
from brevilex.runtime.job_queue import Queue
from brevilex.runtime.jobs import Jobs
from brevilex.runtime.logs import log_as_json
from brevilex.runtime.methods import ALWAYS_OFFERED, Method, methods_of
from brevilex.runtime.metrics import Metrics
from brevilex.runtime.options import ServerOptions
from brevilex.runtime.processes import Processes
from brevilex.runtime.rpcs import Handler, add_service, handlers_of
from brevilex.runtime.store import open_store, prepare_store
from brevilex.runtime.sweeps.plans import needed_items, running_sweeps
from brevilex.runtime.transfers import Transfers
from brevilex.v1 import jobs_pb2, store_pb2

_THREADS = 96
_GRACE_SECONDS = 10
_LOCAL_JOBS, _RAY_JOBS = 2, 8
_CHANNEL_OPTIONS = [
    ("grpc.so_reuseport", 0),  # or a second server would silently share a port that is in use
    ("grpc.keepalive_time_ms", 60_000),  # frees the thread of an upload whose client has vanished
]


class Server:
    """Starts at once. `addresses` has the ports that it got, for "rpc", "health" and "metrics"."""

    def __init__(self, services: Sequence[str], options: ServerOptions) -> None:
        self._options = options
        self.services = list(dict.fromkeys(services or service_modules()))
        offered = dict.fromkeys([*self.services, ALWAYS_OFFERED])
        methods = [method for name in offered for method in methods_of(name)]
        commands = {method.analysis.command for method in methods}
        self._metrics = Metrics(commands)
        self._health = health.HealthServicer()
        self._servers: list[grpc.Server] = []
        self.addresses: dict[str, str] = {}
        self._listen()

        store, wake = prepare_store(options.store), threading.Event()
        queue = Queue(store, commands, self._metrics)
        memory = options.memory and options.memory << 20
        processes = Processes(store.location, self.services, wake.set, memory=memory)
        slots = options.jobs or (_RAY_JOBS if options.ray else _LOCAL_JOBS)
        self._dispatcher = Dispatcher(queue, self._runner(store.location, processes), slots, wake)
        jobs = Jobs(queue, self._dispatcher, options.queue)
        calls = Calls(methods, store, jobs, processes, on_ray=bool(options.ray))
        transfers = Transfers(calls.contents, lambda: needed_items(store) | queue.needed_items())
        # A scrape must not wait for a store that is away.
        impatient = open_store(store.location, patience=0)
        self._metrics.watch(
            Queue(impatient, commands, self._metrics).progress, partial(running_sweeps, impatient)
        )

        self._offer(methods, calls, jobs, transfers)
        self._dispatcher.start()
        for server in self._servers:
            server.start()

    def stop(self) -> None:
        """Finish the calls in progress. Unfinished jobs stay in the store."""
        self._health.enter_graceful_shutdown()
        stopped = self._servers[0].stop(_GRACE_SECONDS)
        self._dispatcher.stop()
        stopped.wait()
        for server in self._servers[1:]:
            server.stop(0).wait()

    def _listen(self) -> None:
        options = self._options
        host, _ = security.split_address(options.listen, "--listen")
        credentials = security.server_credentials(
            host, options.tls_cert, options.tls_key, allow_insecure=options.allow_insecure
        )
        # Strangers choose the method's name, so it cannot be a label.
        count_refusal = partial(self._metrics.count_call, "other", "UNAUTHENTICATED", 0)
        token = security.token()
        guards: list[grpc.ServerInterceptor] = [security.TokenGuard(token, count_refusal)] if token else []
        main = grpc.server(ThreadPoolExecutor(_THREADS), interceptors=guards, options=_CHANNEL_OPTIONS)
        with self._binding("rpc", options.listen, "--listen") as (_, _, bound):
            if credentials:
                bound(main.add_secure_port(options.listen, credentials))
            else:
                bound(main.add_insecure_port(options.listen))
        self._servers.append(main)
        if options.health_listen:
            # A server of its own: a plaintext port on the main one would expose every service.
            self._servers.append(grpc.server(ThreadPoolExecutor(4), options=_CHANNEL_OPTIONS))
            with self._binding("health", options.health_listen, "--health-listen") as (_, _, bound):
                bound(self._servers[1].add_insecure_port(options.health_listen))
        for server in self._servers:
            health_pb2_grpc.add_HealthServicer_to_server(self._health, server)
        if options.metrics_listen:
            with self._binding("metrics", options.metrics_listen, "--metrics-listen") as (host, port, bound):
                web, _ = prometheus_client.start_http_server(port, host.strip("[]"), self._metrics.registry)
                bound(web.server_port)

    @contextlib.contextmanager
    def _binding(
        self, role: str, address: str, flag: str
    ) -> Iterator[tuple[str, int, Callable[[int], None]]]:
        host, port = security.split_address(address, flag)
        try:
            yield host, port, lambda given: self.addresses.update({role: f"{host}:{given}"})
        except RuntimeError, OSError:
            raise InputError(f"Cannot listen on {address}. Is another program using that port?") from None

    def _runner(self, location: str, processes: Processes) -> Runner:
        if self._options.ray:
            from brevilex.runtime.ray_jobs import RayJobs

            return RayJobs(self._options.ray, location)
        processes.warm_up()
        return processes

    def _offer(self, methods: Sequence[Method], calls: Calls, jobs: Jobs, transfers: Transfers) -> None:
        servicers = {
            store_pb2.DESCRIPTOR.services_by_name["StoreService"]: transfers,
            Operation.DESCRIPTOR.file.services_by_name["Operations"]: jobs,
            jobs_pb2.DESCRIPTOR.services_by_name["JobService"]: calls,
        }
        services = {service: handlers_of(service, servicer) for service, servicer in servicers.items()}
        for method in methods:
            handler: Handler = partial(calls.answer, method)
            services.setdefault(method.descriptor.containing_service, {})[method.descriptor.name] = handler
        for service, handlers in services.items():
            add_service(self._servers[0], service, handlers, self._metrics)
            self._health.set(service.full_name, health_pb2.HealthCheckResponse.SERVING)
        names = [*(service.full_name for service in services), health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._servers[0])


def serve_until_stopped(services: Sequence[str], options: ServerOptions) -> None:
    log_as_json()
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    server = Server(services, options)
    others = ", ".join(f"{role} on {address}" for role, address in server.addresses.items() if role != "rpc")
    offered = ", ".join(server.services) + (f" ({others})" if others else "")
    print(f"Serving {offered} on {server.addresses['rpc']}", flush=True)
    while not stopping.wait(0.2):
        pass
    server.stop()
    os._exit(0)  # a call's thread may be deep in a compiled loop
