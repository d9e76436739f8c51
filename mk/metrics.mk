# Debian's promtool comes with a Prometheus server that would start itself, so the package is only
# unpacked. Later releases have a package of its own.
test-slow: $(BUILD)/promtool

$(BUILD)/promtool:
	@rm -rf $@.unpacked && mkdir -p $@.unpacked
	$(Q)if installed=$$(command -v promtool); then cp "$$installed" $@; else \
	    cd $@.unpacked && { apt-get -qq download promtool 2>/dev/null || apt-get -qq download prometheus; } && \
	    dpkg-deb --extract *.deb . && mv usr/bin/promtool ..; fi
	@rm -rf $@.unpacked
