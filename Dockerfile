ARG GO_IMAGE=golang:1.26-bookworm
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=0.0.0
RUN sh scripts/build.sh -o /out native

# The daemon exists to run commands, so the image keeps a shell and the usual tools.
FROM ${BASE_IMAGE}
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 --user-group mcp \
    && install -d -m 700 -o mcp -g mcp /var/lib/termux-mcp
COPY --from=build /out/termux-mcp /usr/local/bin/termux-mcp
ENV HOME=/home/mcp MCP_PORT=8088 MCP_STATE_DIR=/var/lib/termux-mcp
USER 1000:1000
WORKDIR /home/mcp
VOLUME /var/lib/termux-mcp
EXPOSE 8088
HEALTHCHECK --interval=30s --timeout=5s --start-period=5s \
    CMD curl -fsS --noproxy '*' "http://127.0.0.1:${MCP_PORT}/healthz" || exit 1
# Commands leave orphans, which tini reaps.
ENTRYPOINT ["tini", "--", "termux-mcp"]
CMD ["serve"]
