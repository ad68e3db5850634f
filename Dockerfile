ARG BUILD_IMAGE=docker.io/library/node:26-slim
# Must provide /nodejs/bin/node. Node 26 links libatomic, which distroless/cc-debian13 does not contain.
ARG RUNTIME_IMAGE=gcr.io/distroless/nodejs26-debian13:nonroot

# The bundle is architecture-independent, so the build stage runs once, on the native platform.
FROM --platform=$BUILDPLATFORM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY hack hack
COPY src src
RUN npm run build
# Launcher for `kubectl exec`. The runtime image has no /usr/bin/env, so the shebang uses an absolute path.
RUN printf '%s\n' '#!/nodejs/bin/node' 'import("/app/bin/capt-webhook.js");' > launcher

FROM ${RUNTIME_IMAGE}
COPY package.json LICENSE /app/
COPY bin /app/bin
COPY --from=build /src/THIRD_PARTY_LICENSES /src/sbom.cdx.json /app/
COPY --from=build /src/dist /app/dist
COPY --from=build --chmod=755 /src/launcher /usr/local/bin/capt-webhook
USER 65532:65532
EXPOSE 9443 8080 8081
# The exec form runs no shell, so SIGTERM reaches Node. The benchmark reads its V8 flags from this line.
#   --single-threaded-gc, --max-semi-space-size, --no-incremental-marking
#     Request objects are short-lived, so a small young generation reduces memory by a quarter at the same
#     throughput, provided that incremental marking does not retain request buffers.
#   --invocation-count-for-turbofan
#     A request runs many small functions, which V8 otherwise optimizes only after tens of thousands of calls.
#   --no-concurrent-recompilation
#     Compiling on the main thread saves the compiler threads' 12 MiB, and causes a few pauses during warm-up.
ENTRYPOINT ["/nodejs/bin/node", "--single-threaded-gc", "--max-semi-space-size=2", "--no-incremental-marking", "--invocation-count-for-turbofan=1000", "--no-concurrent-recompilation", "/app/bin/capt-webhook.js"]
CMD ["serve"]
