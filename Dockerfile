# docker build -t tradesieve .                       demo, research and the simulated terminal
# docker build -t tradesieve-live --target live .    Wine and Windows Python, for a real terminal
# See docs/deployment.md.

# Debian 13, as the terminal asks for Wine 10.
FROM debian:trixie-slim AS wine
COPY deploy/install-wine.sh /source/deploy/
RUN bash /source/deploy/install-wine.sh tini && rm -rf /var/lib/apt/lists/*

FROM wine AS live-build
RUN apt-get update -qq && apt-get install -qq --no-install-recommends binutils
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
COPY . /source
WORKDIR /source
RUN WINEPREFIX=/tmp/wine bash deploy/install-windows-python.sh /opt/tradesieve ".[alerts,parquet]" \
    && install deploy/live.sh /opt/tradesieve/tradesieve

FROM wine AS live
COPY --from=live-build /opt/tradesieve /opt/tradesieve
RUN useradd --create-home --uid 1000 trader && install -d -o trader /data /wine \
    && install -d -m 1777 /tmp/.X11-unix
ENV PATH=/opt/tradesieve:$PATH WINEPREFIX=/wine LANG=C.UTF-8 PYTHONUTF8=1
USER trader
WORKDIR /data
VOLUME /data /wine
# Under Wine, SIGTERM ends a process on the spot. SIGINT is Ctrl-C.
STOPSIGNAL SIGINT
HEALTHCHECK --interval=1m --start-period=5m CMD ["tradesieve", "status", "--check"]
ENTRYPOINT ["tini", "--", "tradesieve"]
CMD ["run"]

FROM python:3.11-slim-trixie AS research-build
COPY . /source
WORKDIR /source
RUN bash deploy/install.sh /opt/tradesieve ".[alerts,parquet]"

FROM python:3.11-slim-trixie AS research
COPY --from=research-build /opt/tradesieve /opt/tradesieve
RUN useradd --create-home --uid 1000 trader && install -d -o trader /data
ENV PATH=/opt/tradesieve/bin:$PATH
USER trader
WORKDIR /data
VOLUME /data
HEALTHCHECK --interval=1m --start-period=5m CMD ["tradesieve", "status", "--check"]
ENTRYPOINT ["tradesieve"]
CMD ["demo"]
