package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const sample = `
# Events posted to http://127.0.0.1:8888/TAG, or sent by a fluent logger, are printed.
<source>
  @type http
  bind 127.0.0.1
  port 8888
</source>

<source>
  @type forward
  bind 127.0.0.1
</source>

<match **>
  @type stdout
</match>
`

func writeSample(folder string) error {
	path := filepath.Join(folder, "fluent.conf")
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strings.TrimPrefix(sample, "\n"))
	err = errors.Join(err, file.Close())
	if err == nil {
		fmt.Println("Installed " + path + ".")
	}
	return err
}
