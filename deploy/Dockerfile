# From the root of the checkout: docker build --file deploy/Dockerfile --tag konfig:0.1.0 .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY scripts scripts
RUN scripts/tools helm kustomize sops kubeseal kubeconform && mkdir /programs && cp --dereference .tools/bin/* /programs
COPY . .
RUN cargo build --release --locked && cp target/release/konfig /programs

FROM debian:bookworm-slim
# tini reaps the helm or sops that a killed render leaves behind.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 65532 --home-dir /tmp konfig
COPY --from=build /programs /usr/local/bin
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["tini", "--", "konfig"]
CMD ["controller"]
