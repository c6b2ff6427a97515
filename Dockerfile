# This image has not been built by the project, which has no Docker engine. docs/install.md says what is tested.

FROM debian:12 AS build
COPY . /source
WORKDIR /source
RUN ./dev tarball
RUN mkdir /opt/respool && tar -xzf dist/respool-*.tar.gz -C /opt/respool --strip-components=1

FROM debian:12-slim
# The certificates are for models behind HTTPS, and curl is for the health check.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/respool /opt/respool
RUN ln -s /opt/respool/bin/respool /usr/local/bin/respool \
    && useradd --uid 10001 --create-home respool \
    && install -d -o respool -g respool -m 700 /var/lib/respool

# A number, so that Kubernetes can tell that it is not root.
USER 10001
WORKDIR /home/respool
# On this address the server refuses to start until it is given RESPOOL_API_KEY.
ENV RESPOOL__HOST=0.0.0.0 RESPOOL__PORT=8123 RESPOOL__DATA=/var/lib/respool
VOLUME /var/lib/respool
EXPOSE 8123
HEALTHCHECK CMD curl --fail --silent --noproxy '*' "http://127.0.0.1:$RESPOOL__PORT/ok"
ENTRYPOINT ["respool"]
CMD ["serve"]
