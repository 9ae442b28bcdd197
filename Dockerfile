FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/rumen && /opt/rumen/bin/pip install --no-cache-dir --constraint constraints.txt .
# With the embedding model in the image, a container needs no way out but to its model provider.
RUN HF_HOME=/opt/rumen/models /opt/rumen/bin/python -c \
    "from rumen.models.local_model import download_local_model; download_local_model()" \
    && chmod -R a+rX /opt/rumen/models

FROM python:3.11-slim
COPY --from=build /opt/rumen /opt/rumen
# All state is in Postgres and Kafka.
ENV PATH=/opt/rumen/bin:$PATH HF_HOME=/opt/rumen/models HOME=/tmp RUMEN_HOME=/tmp/rumen
USER 10001:10001
ENTRYPOINT ["rumen"]
CMD ["worker"]
