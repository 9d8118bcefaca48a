# From the repository's root:
#   docker build -f deploy/Dockerfile -t booth:cpu .
#   docker build -f deploy/Dockerfile -t booth:gpu --build-arg RUNTIME=gpu --build-arg PRECISION=float16 .
# The image holds the default models, and no PyTorch. CUDA's libraries come as Python packages.

FROM python:3.14-slim AS models
ARG PRECISION=int8
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[cpu,export]"
ENV BOOTH_HOME=/models
RUN for model in parakeet t5-base whisper-small; do booth export $model --device cpu --precision $PRECISION || exit; done

FROM python:3.14-slim
ARG RUNTIME=cpu
RUN --mount=target=/source pip install --no-cache-dir --constraint /source/constraints.txt "/source[$RUNTIME,cluster]"
COPY --from=models /models /models
RUN useradd --uid 1000 booth && install --directory --owner booth --mode 700 /data
USER 1000
ENV BOOTH_HOME=/models BOOTH_DATA_DIR=/data BOOTH_HOST=0.0.0.0 BOOTH_LOG_FORMAT=json
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["booth"]
CMD ["serve"]
