# The base install, serving a mounted workspace as an unprivileged user. docs/operating.md has the commands.
FROM python:3.12-slim AS build
ARG EXTRAS=""
COPY . /source
RUN python -m venv /opt/stc && /opt/stc/bin/pip install --no-cache-dir "/source${EXTRAS:+[$EXTRAS]}"

FROM python:3.12-slim
COPY --from=build /opt/stc /opt/stc
ENV PATH=/opt/stc/bin:$PATH STC_WORKSPACE=/workspace HOME=/nonexistent MPLCONFIGDIR=/tmp/matplotlib
USER 65534:65534
EXPOSE 8000
HEALTHCHECK --start-period=120s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health', timeout=5)"]
ENTRYPOINT ["stc"]
CMD ["serve", "--host", "0.0.0.0"]
