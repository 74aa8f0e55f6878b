# The image holds one static binary, its licences and an empty /tmp. There are two ways to it:
#   make image                                            from a binary built on this machine; pulls nothing
#   docker build -f docker/Dockerfile -t beamng-mock .    from source; needs only Docker

FROM scratch AS base
ENV BEAMNG_MOCK_HOST=0.0.0.0 \
    BEAMNG_MOCK_PORT=25252,64256 \
    BEAMNG_MOCK_VEHICLE_PORTS=25253-25300
EXPOSE 25252 64256 26252 25253-25300
USER 65532:65532
# Process 1 is the server, whose arguments may have moved its ports.
HEALTHCHECK --interval=2s --timeout=5s CMD ["/beamng-mock", "health", "--of-process", "1"]
ENTRYPOINT ["/beamng-mock"]

FROM base AS prebuilt
COPY . /

FROM rust:1.95-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN apt-get update && apt-get install --yes --no-install-recommends make && make image-root

FROM base
COPY --from=build /source/target/image /
