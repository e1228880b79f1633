# The service and its workers. Jobs use this image's Python and Node: add other toolchains here.
ARG BASE=node:22-trixie-slim
FROM ${BASE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates g++ git make \
        python3 python3-dev python3-venv tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 seatrial \
    && install -d -o seatrial -g seatrial /var/lib/seatrial /var/cache/seatrial

COPY . /tmp/seatrial
RUN python3 -m venv /opt/seatrial \
    && /opt/seatrial/bin/pip install --no-cache-dir "/tmp/seatrial[server]" \
    && ln -s /opt/seatrial/bin/seatrial /usr/local/bin/seatrial \
    && rm -rf /tmp/seatrial

USER seatrial
WORKDIR /home/seatrial
ENV XDG_CONFIG_HOME=/etc XDG_DATA_HOME=/var/lib XDG_CACHE_HOME=/var/cache
VOLUME /var/lib/seatrial /var/cache/seatrial
EXPOSE 8000
ENTRYPOINT ["tini", "--", "seatrial"]
CMD ["serve", "--host", "0.0.0.0"]
