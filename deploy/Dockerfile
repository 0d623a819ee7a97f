# Build from the repository's root:
#   docker build -f deploy/Dockerfile --build-arg VERSION=1.2.3 -t depot .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -tags minicore_disabled -ldflags "-s -w -X main.version=$VERSION" -o /depot ./cmd/depot

# RDS's certificate authorities are not among the system's roots. One file for each partition, so that a connection
# trusts only its own. The CDK's Executor.rds names these files.
ADD https://truststore.pki.rds.amazonaws.com/global/global-bundle.pem /rds-ca/aws.pem
ADD https://truststore.pki.us-gov-west-1.rds.amazonaws.com/global/global-bundle.pem /rds-ca/aws-us-gov.pem
ADD https://rds-truststore.s3.cn-north-1.amazonaws.com.cn/global/global-bundle.pem /rds-ca/aws-cn.pem
# ADD leaves a download readable by root alone.
RUN chmod 644 /rds-ca/*.pem

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /depot /usr/local/bin/depot
COPY --from=build /rds-ca /etc/ssl/rds
# By number, so that Kubernetes can tell that it is not root.
USER 65532:65532
ENV DEPOT_CONFIG=/etc/depot/depot.yaml
EXPOSE 9464
ENTRYPOINT ["/usr/local/bin/depot"]
CMD ["worker"]
