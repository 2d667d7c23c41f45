# Untested: it has not been built with a container engine. deploy/image builds the same without one.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /iplock ./cmd/iplock && mkdir /data /empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /iplock /iplock
COPY LICENSE THIRD_PARTY_NOTICES /
COPY --from=build --chown=65532:65532 /data /data
COPY --from=build --chown=65532:65532 /empty /tmp
USER 65532:65532
# The daemon then needs IPLOCK_API_TOKEN.
ENV IPLOCK_DATA=/data IPLOCK_LISTEN=:8470 IPLOCK_ADMIN_LISTEN=:8471
VOLUME /data
EXPOSE 8470 8471
ENTRYPOINT ["/iplock"]
CMD ["serve"]
