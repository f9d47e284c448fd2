MANUAL_INPUTS = packaging/generate packaging/turret.1.in
MANUAL_INPUTS += packaging/turret.bash.in packaging/turret.fish.in packaging/turret.zsh.in
EXTRA_DIST += $(MANUAL_INPUTS) packaging/deb tests/packaging
EXTRA_DIST += debian/changelog debian/control debian/copyright debian/rules debian/source/format

examplesdir = $(docdir)/examples
dist_examples_DATA = examples/Dockerfile examples/github-actions.yml examples/gitlab-ci.yml
dist_examples_DATA += examples/fleet.py
dist_examples_DATA += examples/agent-job.yaml examples/containerd.toml examples/containers.conf
dist_examples_DATA += examples/daemon.json
dist_examples_DATA += examples/runtime-class.yaml

# The pages are as many as the commands, so Automake cannot list them.
.PHONY: manual
manual: manual/turret.fish
manual/turret.fish: $(MANUAL_INPUTS) $(bin_PROGRAMS) $(pkglibexec_PROGRAMS)
	$(AM_V_GEN)$(top_srcdir)/packaging/generate ./turret manual

BASH_COMPLETION = $(DESTDIR)$(datadir)/bash-completion/completions/turret
FISH_COMPLETION = $(DESTDIR)$(datadir)/fish/vendor_completions.d/turret.fish
ZSH_COMPLETION = $(DESTDIR)$(zshcompletiondir)/_turret
zshcompletiondir = $(datadir)/zsh/site-functions

install-data-local: manual/turret.fish
	$(INSTALL_DATA) -D -t '$(DESTDIR)$(mandir)/man1' manual/man1/*.1
	$(INSTALL_DATA) -D manual/turret.bash '$(BASH_COMPLETION)'
	$(INSTALL_DATA) -D manual/turret.fish '$(FISH_COMPLETION)'
	$(INSTALL_DATA) -D manual/turret.zsh '$(ZSH_COMPLETION)'

uninstall-local: manual/turret.fish
	for page in manual/man1/*.1; do rm -f '$(DESTDIR)$(mandir)/man1/'"$${page##*/}"; done
	rm -f '$(BASH_COMPLETION)' '$(FISH_COMPLETION)' '$(ZSH_COMPLETION)'

clean-local:
	rm -rf manual
