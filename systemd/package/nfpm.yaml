# The script "build", beside this file, sets the variables and runs nfpm from the top of the checkout.
name: spillway
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: utils
priority: optional
maintainer: The Spillway project
description: |
  Sidecar that keeps an AI agent's oversized output as files
  Spillway runs an agent's commands, keeps output that is too big for its
  context, stores its artifacts, and shows all of it as read-only files.
recommends: [fuse3]
umask: 0o022
contents:
  - {src: "${BINARY}", dst: /usr/bin/spillway, expand: true, file_info: {mode: 0o755}}
  - {src: systemd/system/*, dst: /usr/lib/systemd/system/, file_info: {mode: 0o644}}
  - {src: systemd/user/*, dst: /usr/lib/systemd/user/, file_info: {mode: 0o644}}
  - {dst: /etc/spillway, type: dir, file_info: {mode: 0o755}}
  - {src: systemd/package/completions/spillway.bash, dst: /usr/share/bash-completion/completions/spillway, file_info: {mode: 0o644}}
  - {src: systemd/package/completions/spillway.zsh, dst: /usr/share/zsh/vendor-completions/_spillway, file_info: {mode: 0o644}}
  - {src: systemd/package/completions/spillway.fish, dst: /usr/share/fish/vendor_completions.d/spillway.fish, file_info: {mode: 0o644}}
  - {src: docs/*, dst: /usr/share/doc/spillway/, file_info: {mode: 0o644}}
scripts:
  postinstall: systemd/package/maintain
  preremove: systemd/package/maintain
  postremove: systemd/package/maintain
