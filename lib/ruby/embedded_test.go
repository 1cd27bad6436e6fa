package ruby

import (
	"errors"
	"os"
	"testing"
)

func TestEmbeddedEndsAtItsOwnBrace(t *testing.T) {
	t.Setenv("APP", "shop")
	for src, want := range map[string]string{
		`ENV['APP']`:                           "shop",
		` ENV["NONE"] || 9200 `:                "9200",
		`ENV.fetch('NONE') { "}#{hostname}" }`: "}box",
		`Socket.gethostname + worker_id`:       "box3",
		`{a: 1}`:                               "{a: 1}",
		`'tls' if ENV['NONE']`:                 "",
		``:                                     "",
	} {
		got, size, err := EvalEmbedded(src+`}/rest}"`, LoadScope{Hostname: "box", WorkerID: "3"})
		if got != want || size != len(src)+1 || err != nil {
			t.Errorf("%s: got %q, size %d, %v; want %q", src, got, size, err, want)
		}
	}
}

func TestEmbeddedFailuresStillGiveTheSize(t *testing.T) {
	for src, want := range map[string]error{`ENV['NONE'] || use_nil`: ErrUseNil, `use_default rescue 1`: ErrUseDefault} {
		if _, size, err := EvalEmbedded(src+"}x", LoadScope{}); !errors.Is(err, want) || size != len(src)+1 {
			t.Errorf("%s: size %d, %v", src, size, err)
		}
	}
	for src, offset := range map[string]int{`ENV.fetch('}')`: 4, "1; `ls }`": 3, `'}'.upcsae`: 4, `1 +* {}`: 3} {
		_, size, err := EvalEmbedded(src+"}x", LoadScope{})
		if failure, ok := errors.AsType[*Error](err); !ok || failure.Offset != offset || size != len(src)+1 {
			t.Errorf("%s: size %d, %#v", src, size, err)
		}
	}
}

func TestEmbeddedSetsTheEnvironmentForLaterOnes(t *testing.T) {
	t.Setenv("STAGE", "")
	if _, _, err := EvalEmbedded(`ENV["STAGE"] += "prod"}`, LoadScope{}); err != nil || os.Getenv("STAGE") != "prod" {
		t.Errorf("STAGE is %q, %v", os.Getenv("STAGE"), err)
	}
}

func TestEmbeddedReadsFilesButWritesNone(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("token", []byte("one \ntwo\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for src, want := range map[string]string{
		`File.open("token") { |f| f.readline.rstrip + f.read }`:            "onetwo\n",
		`File.readlines("token", chomp: true).last`:                        "two",
		`[File.exist?("token"), File.file?("."), Dir.exist?(".")].inspect`: "[true, false, true]",
		`Socket.ip_address_list.find(&:ipv4_loopback?).ip_address`:         "127.0.0.1",
		`File.read("absent") rescue $!.class`:                              "Errno::ENOENT",
		`File.open("token", "w") rescue $!.message`:                        "files can only be read",
	} {
		if got, _, err := EvalEmbedded(src+"}", LoadScope{}); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", src, got, err, want)
		}
	}
}
