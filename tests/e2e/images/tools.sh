#!/bin/sh
# Shell functions with which tests/e2e/images.c makes systems and archives.

# usage: make_system FOLDER
# A few of the host's programs, with their libraries.
make_system() {
	mkdir -p "$1/bin" "$1/etc"
	for program in sh cat ls stat id; do
		path=$(command -v "$program")
		cp -L "$path" "$1/bin"
		ldd "$path" | grep -o '/[^ ]*' | xargs cp -Ln --parents -t "$1"
	done
	echo tiny >"$1/etc/release"
	printf 'root:x:0:0::/root:/bin/sh\nservice:x:70:71::/srv:/bin/sh\n' >"$1/etc/passwd"
	printf 'root:x:0:\nservice:x:71:\n' >"$1/etc/group"
}

# usage: add_to LAYER FOLDER [TAR_OPTION...] NAME...
add_to() {
	layer=$1 folder=$2
	shift 2
	tar -rPf "$layer" -C "$folder" --owner=0 --group=0 --numeric-owner "$@"
}

digest_of() {
	sha256sum <"$1" | cut -c -64
}

# usage: add_blob FILE
# Prints its descriptor.
add_blob() {
	cp "$1" "staged/blobs/sha256/$(digest_of "$1")"
	printf '{"digest":"sha256:%s"}' "$(digest_of "$1")"
}

# usage: write_config LAYER...
write_config() {
	ids=$(for layer; do printf ',"sha256:%s"' "$(digest_of "$layer")"; done)
	printf '{"os":"linux","architecture":"%s","rootfs":{"diff_ids":[%s]},
		"config":{"Env":["PATH=/bin","FLAVOUR=mint","PRIVATE"]}}' \
		"${ARCHITECTURE:-amd64}" "${ids#,}" >config
}

# usage: stage_oci LAYER...
# The layers are compressed, and the index has an image for another processor too.
stage_oci() {
	rm -rf staged && mkdir -p staged/blobs/sha256
	write_config "$@"
	list=$(for layer; do gzip -1n <"$layer" >packed && printf ,%s "$(add_blob packed)"; done)
	printf '{"config":%s,"layers":[%s]}' "$(add_blob config)" "${list#,}" >manifest
	printf '{"manifests":[{"digest":"sha256:%064d","platform":{"architecture":"arm64"}},%s]}' \
		0 "$(add_blob manifest)" >staged/index.json
}

# usage: stage_docker LAYER...
stage_docker() {
	rm -rf staged && mkdir staged
	write_config "$@"
	cp "$@" staged
	cp config "staged/$(digest_of config).json"
	list=$(printf ',"%s"' "$@")
	printf '[{"Config":"%s.json","Layers":[%s]}]' "$(digest_of config)" "${list#,}" \
		>staged/manifest.json
}

# usage: pack ARCHIVE
pack() {
	tar -cf "$1" -C staged .
}
