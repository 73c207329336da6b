# From the repository's root: docker build -f deploy/Dockerfile -t wakeline .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --release --locked && install -Ds target/release/wakeline /out/wakeline && mkdir /out/state

# The C library and the public root certificates, with no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /out/wakeline /usr/local/bin/wakeline
COPY --from=build --chown=65532:65532 /out/state /var/lib/wakeline
USER 65532:65532
# With no WAKELINE_CONFIG, a starter configuration and a SQLite database are made in the volume.
ENV XDG_DATA_HOME=/var/lib WAKELINE_LOG_FORMAT=json
VOLUME /var/lib/wakeline
# The only place where `wakeline backup` can write and its file will last.
WORKDIR /var/lib/wakeline
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/wakeline"]
CMD ["serve", "--bind", "0.0.0.0:8080"]
