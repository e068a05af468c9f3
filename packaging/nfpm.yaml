name: mlior
arch: ${ARCH}
version: ${VERSION}
section: utils
maintainer: The mlior maintainers
description: Parallel I/O and model-checkpoint benchmark
contents:
  - {src: "${TREE}/bin/mlior", dst: /usr/bin/mlior, expand: true}
  - {dst: /usr/libexec/mlior, type: dir}
  - {src: ../../bin/mlior, dst: /usr/libexec/mlior/ior, type: symlink}
  - {src: ../../bin/mlior, dst: /usr/libexec/mlior/mdtest, type: symlink}
  - {src: "${TREE}/share/doc/mlior", dst: /usr/share/doc/mlior, type: tree, expand: true}
  - {src: bin/share/man/man1/mlior.1, dst: /usr/share/man/man1/mlior.1}
  - {src: bin/share/bash-completion/completions/mlior, dst: /usr/share/bash-completion/completions/mlior}
  - {src: bin/share/fish/vendor_completions.d/mlior.fish, dst: /usr/share/fish/vendor_completions.d/mlior.fish}
  - {src: bin/share/zsh/site-functions/_mlior, dst: /usr/share/zsh/vendor-completions/_mlior, packager: deb}
  - {src: bin/share/zsh/site-functions/_mlior, dst: /usr/share/zsh/site-functions/_mlior, packager: rpm}
