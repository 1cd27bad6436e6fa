package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"github.com/goreleaser/nfpm/v2"
	_ "github.com/goreleaser/nfpm/v2/deb"
	_ "github.com/goreleaser/nfpm/v2/rpm"
)

// stage writes into the scratch folder what the packages hold in another form than the source does:
// the compressed manual, and for each service the scripts with its name in them.
func (r *release) stage() error {
	manual, err := os.ReadFile(filepath.Join(r.root, "packaging/runnel.1"))
	if err == nil {
		err = os.WriteFile(filepath.Join(r.scratch, "runnel.1.gz"), gzipped(manual), 0o644)
	}
	if err != nil {
		return err
	}
	for service, names := range map[string]*strings.Replacer{
		"runnel":   strings.NewReplacer("@NAME@", "runnel", "@PREFIX@", "RUNNEL", "@CONFIG@", "/etc/runnel/fluent.conf"),
		"td-agent": strings.NewReplacer("@NAME@", "td-agent", "@PREFIX@", "TD_AGENT", "@CONFIG@", "/etc/td-agent/td-agent.conf"),
	} {
		for _, script := range []string{"init", "postinstall", "preremove", "postremove"} {
			text, err := os.ReadFile(filepath.Join(r.root, "packaging/scripts", script))
			if err == nil {
				err = os.WriteFile(filepath.Join(r.scratch, service+"."+script), []byte(names.Replace(string(text))), 0o755)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// packages writes runnel and runnel-compat in one format, as packaging/linux/*.yaml describe them.
func (r *release) packages(t target, format string) error {
	packager, err := nfpm.Get(format)
	if err != nil {
		return err
	}
	values := map[string]string{
		"VERSION": r.version, "REVISION": r.revision, "ARCH": t.arch,
		"BINARY": t.binary, "LINUX": filepath.Join(r.root, "packaging/linux"), "STAGE": r.scratch,
	}
	for _, name := range []string{"runnel", "runnel-compat"} {
		text, err := os.ReadFile(filepath.Join(values["LINUX"], name+".yaml"))
		if err != nil {
			return err
		}
		config, err := nfpm.Parse(strings.NewReader(os.Expand(string(text), func(name string) string { return values[name] })))
		if err != nil {
			return err
		}
		info, err := config.Get(format)
		if err != nil {
			return err
		}
		info.MTime, info.RPM.BuildHost = r.time, "localhost"
		fileName := packager.ConventionalFileName(nfpm.WithDefaults(info))
		var content bytes.Buffer
		if err := packager.Package(info, &content); err != nil {
			return err
		}
		if err := r.write(fileName, content.Bytes()); err != nil {
			return err
		}
	}
	return nil
}
