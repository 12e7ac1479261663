FROM python:3.11-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/medleaf/bin:$PATH
RUN python -m venv /opt/medleaf
WORKDIR /src

# torch is most of the image, so it has a layer of its own. Its usual build runs on a CPU and on CUDA alike;
# the index of PyTorch's CPU builds gives a much smaller image.
ARG TORCH_INDEX_URL=""
COPY constraints.txt ./
RUN pip install --constraint constraints.txt ${TORCH_INDEX_URL:+--extra-index-url "$TORCH_INDEX_URL"} torch

# The other dependencies come next, by way of an empty package, so that only the last layer depends on the source.
COPY pyproject.toml ./
RUN mkdir medleaf && touch medleaf/__init__.py README.md LICENSE NOTICE \
    && pip install --constraint constraints.txt ".[cluster,train]" && pip uninstall --yes medleaf

COPY README.md LICENSE NOTICE ./
COPY medleaf medleaf
RUN pip install --no-deps --prefix /package .


FROM python:3.11-slim-bookworm
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --create-home --home-dir /var/lib/medleaf medleaf
COPY --from=build /opt/medleaf /opt/medleaf
COPY --from=build /package /opt/medleaf
ENV PATH=/opt/medleaf/bin:$PATH MEDLEAF_HOME=/var/lib/medleaf PYTHONUNBUFFERED=1
# The image has no C compiler, which torch's run-time compilation of CUDA kernels needs.
ENV TORCH_DISABLE_NATIVE_JIT=1
USER 10001:10001
WORKDIR /var/lib/medleaf
EXPOSE 8000
CMD ["medleaf", "serve", "--host", "0.0.0.0", "--port", "8000"]
