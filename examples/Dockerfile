# An image whose command runs in a box. It needs no capability and no other seccomp profile.
#   docker build --build-arg TURRET_GIT_URL=... --tag boxed .
#   docker run --rm --cap-drop all --user "$(id -u)" --volume "$PWD:/work:ro" boxed make test
# Before Docker 23, add --cap-add SYS_PTRACE: only then does the profile allow process_vm_readv.
FROM debian:12 AS build
ARG TURRET_GIT_URL
RUN apt-get update && apt-get install -y ca-certificates git make
RUN git clone --depth 1 "$TURRET_GIT_URL" "$HOME/turret" && "$HOME/turret/dev" package

FROM debian:12
COPY --from=build /root/turret/build/package/turret_*.deb /tmp/
RUN apt-get update && apt-get install -y make /tmp/turret_*.deb && useradd user
# A box may change only what its user may, so this home is for whichever uid owns the workspace.
RUN install -d -m 1777 /home/user
ENV HOME=/home/user
USER user
WORKDIR /work
ENTRYPOINT ["turret", "run", "--"]
CMD ["make", "test"]
