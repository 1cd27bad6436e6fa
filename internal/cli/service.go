package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// The configurations of the packaged services.
const (
	runnelConfig  = "/etc/runnel/fluent.conf"
	tdAgentConfig = "/etc/td-agent/td-agent.conf"
)

// joinService lets a command that is typed in a shell find the state of a packaged service, given its
// configuration. Root becomes the service's user, so as to leave no files that the service cannot open.
func joinService(config string) error {
	config, _ = filepath.Abs(config)
	folder := serviceFolder(os.DirFS("/"), config)
	info, err := os.Stat(folder)
	if err != nil || os.Getenv("STATE_DIRECTORY") != "" {
		return nil // no service has this configuration, or the state's place has been named
	}
	setDefault("STATE_DIRECTORY", folder)
	if owner := info.Sys().(*syscall.Stat_t).Uid; os.Geteuid() == 0 && owner != 0 {
		return become(strconv.Itoa(int(owner)), "")
	}
	return nil
}

// serviceFolder returns the $STATE_DIRECTORY of the service that has a configuration, or "".
// The image has the same paths as the package, but no service, so its state lies elsewhere.
func serviceFolder(root fs.FS, config string) string {
	name := map[string]string{runnelConfig: "runnel", tdAgentConfig: "td-agent"}[config]
	if _, err := fs.Stat(root, "etc/init.d/"+name); name == "" || err != nil {
		return ""
	}
	return "/var/lib/" + name
}
