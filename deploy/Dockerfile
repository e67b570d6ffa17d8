# Built from the repository's root by `make image`.

# Ray wants the same Python on every node, down to the patch.
ARG PYTHON=3.14.8
# cpu or cuda
ARG VARIANT=cpu

FROM python:${PYTHON}-bookworm AS cpu
ENV TORCH_BUILD=cpu

# torch's wheels bring the CUDA libraries. The node brings the driver.
FROM python:${PYTHON}-bookworm AS cuda
ARG CUDA=cu130
ENV TORCH_BUILD=${CUDA}

# hadolint ignore=DL3006
FROM ${VARIANT} AS build
WORKDIR /source
RUN python -m venv /opt/brevilex
ENV PATH=/opt/brevilex/bin:$PATH
COPY pyproject.toml ./
RUN grep -o 'torch==[0-9.]*' pyproject.toml > torch.txt \
    && pip install --no-cache-dir --index-url "https://download.pytorch.org/whl/${TORCH_BUILD}" -r torch.txt
COPY . ./
# hadolint ignore=DL3013
RUN pip install --no-cache-dir '.[all]'
# KenLM and Stitch have no build for this Python, so they run in Debian's.
# hadolint ignore=DL3008,DL3013
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-dev \
    && rm -r /var/lib/apt/lists/* \
    && /usr/bin/python3 -m venv --without-pip /opt/brevilex/older \
    && pip --python /opt/brevilex/older install --no-cache-dir --group older

FROM python:${PYTHON}-slim-bookworm
# aspell's, for preparing word lists, such as en,de,fr.
ARG DICTIONARIES=en
SHELL ["/bin/bash", "-c"]
# hadolint ignore=DL3008,SC2086
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        python3 fonts-noto-cjk espeak-ng aspell aspell-${DICTIONARIES//,/ aspell-} \
    && rm -r /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home --home-dir /tmp/home brevilex
COPY --from=build /opt/brevilex /opt/brevilex
COPY --chmod=755 deploy/with-home /usr/local/bin/

# numba files its kernels under the processor's name. Naming a family lets every node use the builder's.
ARG PROCESSOR=x86-64-v3
ENV NUMBA_CPU_NAME=${PROCESSOR} \
    NUMBA_CPU_FEATURES="" \
    NUMBA_CACHE_DIR=/tmp/home/kernels \
    BREVILEX_OLDER_PYTHON=/opt/brevilex/older/bin/python \
    HOME=/tmp/home \
    HOME_TEMPLATE=/opt/home \
    OPENBLAS_NUM_THREADS=1 \
    PATH=/opt/brevilex/bin:$PATH
# With the empty bootstrap file below, these keep Ray from reporting its use and probing for a cloud.
ENV RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/ \
    RAY_GRAFANA_HOST=DISABLED
RUN mkdir "$HOME" \
    && echo '{}' > "$HOME/ray_bootstrap_config.yaml" \
    && brevilex demo --out /tmp/demo \
    && rm -r /tmp/demo \
    && chmod -R a+rX "$HOME" \
    && mv "$HOME" "$HOME_TEMPLATE"

USER 10001:10001
WORKDIR /tmp
EXPOSE 50051 50052 9464
ENTRYPOINT ["with-home", "brevilex"]
CMD ["--help"]
