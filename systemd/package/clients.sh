# shellcheck shell=bash
# The part of "build" that packs the clients with the binaries. Each build_ function prints the name of its file.

# lacking says that a package is left out. In CI that is a failure.
lacking() {
	echo "$1" >&2
	[ "${CI:-}" != true ] || exit 1
	return 1
}

can_build_wheels() {
	python3 -c 'import hatchling' 2>/dev/null || lacking "no wheel: python3 lacks hatchling"
}

can_build_tarball() {
	[ -d daemon/client/typescript/node_modules ] || lacking "no npm tarball: run npm ci in daemon/client/typescript"
}

build_wheel() {
	local out=$1 semver=$2 arch=$3 version said
	local -A machines=([amd64]=x86_64 [arm64]=aarch64)
	# Python has a spelling of its own for the version of a commit with no tag, such as 1.2.4-0.20270101120000-0123456789ab.
	version=$(sed -E 's/-(.*\.)?([0-9]{14})-([0-9a-f]{12})/.dev\2+\3/; s/-devel/.dev0/; s/(\+.*)\+/\1./' <<<"$semver")
	cd daemon/client/python || return
	# hatchling names the wheel on standard error, which it also uses for failures.
	said=$(SPILLWAY_WHEEL_VERSION=$version SPILLWAY_WHEEL_BINARY=$out/spillway-linux-$arch SPILLWAY_WHEEL_MACHINE=${machines[$arch]} \
		python3 -B -m hatchling build --target wheel --directory "$out" 2>&1) || { echo "$said" >&2; return 1; }
	basename "${said##*$'\n'}"
}

build_tarball() {
	local out=$1 semver=$2 arch
	local -A cpus=([amd64]=x64 [arm64]=arm64)
	stage=$(mktemp -d)
	trap 'rm -rf "$stage"' EXIT
	cd daemon/client/typescript || return
	node_modules/.bin/tsc --outDir "$stage/dist" >&2
	cp package.json "$stage"
	for arch in "${@:3}"; do
		install -D "$out/spillway-linux-$arch" "$stage/bin/${cpus[$arch]}/spillway"
	done
	cd "$stage" || return
	npm pkg set "version=$semver" bin.spillway=dist/launcher.js
	npm pkg delete scripts devDependencies
	npm pack --silent --pack-destination "$out"
}
