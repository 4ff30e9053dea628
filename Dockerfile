# One image for the API, the dispatcher, the workers and the migration.
FROM python:3.11-slim AS build
RUN apt-get update && apt-get install --yes --no-install-recommends build-essential
RUN python -m venv /opt/rimline
COPY . /source
RUN /opt/rimline/bin/pip install --no-cache-dir --no-deps --requirement /source/requirements/run.txt /source

FROM python:3.11-slim
COPY --from=build /opt/rimline /opt/rimline
RUN useradd --uid 10001 --create-home rimline \
    && install --directory --owner rimline --mode 700 /data
ENV PATH=/opt/rimline/bin:$PATH
USER 10001
WORKDIR /data
EXPOSE 8470
CMD ["rimline", "--help"]
