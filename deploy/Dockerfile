# From the repository's root: docker build -f deploy/Dockerfile -t weir .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /source
COPY go.mod go.sum ./
RUN go mod download
COPY client client
COPY cmd cmd
COPY examples examples
COPY internal internal
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags '-s -w' -o /out/weir ./cmd/weir \
    && mkdir /out/data

# It has certificates and no shell, so shell tasks need another base.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/weir /usr/local/bin/weir
COPY --from=build --chown=nonroot:nonroot /out/data /var/lib/weir
ENV WEIR_DATA=/var/lib/weir WEIR_LISTEN=:3000
VOLUME /var/lib/weir
EXPOSE 3000
HEALTHCHECK --interval=10s --timeout=5s CMD ["weir", "status", "--patience", "0s"]
ENTRYPOINT ["weir"]
CMD ["serve"]
