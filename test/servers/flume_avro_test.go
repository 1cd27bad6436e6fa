//go:build servers && linux

package servers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// javaStores has Java's keytool make a key in a store of each type, and a trust store of each type for it.
func javaStores(t *testing.T, dir string) {
	t.Helper()
	for _, arguments := range []string{
		"-genkeypair -keystore key.p12 -storetype PKCS12 -alias agent -keyalg RSA -keysize 2048 -dname CN=elsewhere",
		"-importkeystore -srckeystore key.p12 -srcstorepass secret -destkeystore key.jks -deststoretype JKS",
		"-exportcert -keystore key.p12 -alias agent -file agent.crt",
		"-importcert -keystore trust.jks -storetype JKS -file agent.crt",
		"-importcert -keystore trust.p12 -storetype PKCS12 -file agent.crt",
	} {
		cmd := exec.Command("keytool", strings.Fields(arguments+" -storepass secret -noprompt -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC")...)
		cmd.Dir = dir
		output(t, cmd)
	}
}

// Events go from runnel to Flume and back, in each way that a connection can be wrapped.
func TestAvroBothWaysWithFlume(t *testing.T) {
	const count = 2500 // Flume would refuse a call with more than its transactionCapacity of 100
	dir := t.TempDir()
	javaStores(t, dir)
	logged := writeFile(t, dir, "app.log", countedLines("", 0, count)+"\n"+strings.Repeat("long ", 40000)+"\n\xff\x00 binary\nthe end\n")
	ways := map[string]struct{ source, sink string }{
		"plain":   {},
		"deflate": {"compression-type=deflate", "compression-type=deflate compression-level=1"},
		"jks":     {"ssl=true keystore=key.jks keystore-password=secret", "ssl=true truststore=trust.jks"},
		"pkcs12": {
			"ssl=true keystore=key.p12 keystore-password=secret keystore-type=PKCS12 exclude-protocols=TLSv1.3",
			"ssl=true truststore=trust.p12 truststore-password=secret truststore-type=PKCS12",
		},
		"global":   {"ssl=true", "ssl=true"},
		"both":     {"ssl=true compression-type=deflate", "ssl=true trust-all-certs=true compression-type=deflate"},
		"filtered": {"ipFilter=true ipFilterRules=allow:name:localhost,deny:ip:*", "batch-size=7 reset-connection-interval=1"},
	}
	var ours, theirs agentFile
	var flumePorts []int
	for name, way := range ways {
		there, back := freePort(t), freePort(t)
		source := func(port int) string { return fmt.Sprintf("type=avro bind=127.0.0.1 port=%d %s", port, way.source) }
		sink := func(port int) string { return fmt.Sprintf("type=avro hostname=127.0.0.1 port=%d %s", port, way.sink) }
		ours.flow("to_"+name, "type=TAILDIR filegroups=f filegroups.f="+logged+" headers.f.name=caf\\u00e9 positionFile="+name+".json", roomyChannel, sink(there))
		theirs.flow(name, source(there), roomyChannel, sink(back))
		ours.flow(name, source(back), "type=file dataDirs=data-"+name, rollInto(t, dir, name))
		flumePorts = append(flumePorts, there)
	}
	global := []string{"FLUME_SSL_KEYSTORE_PATH=key.jks", "FLUME_SSL_KEYSTORE_PASSWORD=secret", "FLUME_SSL_TRUSTSTORE_PATH=trust.jks"}
	flume := startFlume(t, dir, theirs.String(), global...)
	for _, port := range flumePorts {
		flume.awaitPort(t, port)
	}
	runnel := startRunnelAsFlume(t, dir, ours.String(), global...)

	text, err := os.ReadFile(logged)
	must(t, err)
	var want strings.Builder
	for line := range strings.Lines(string(text)) {
		want.WriteString("{name=café} " + line)
	}
	for name := range ways {
		if got := runnel.awaitRolled(t, dir, name, "the end\n"); got != want.String() {
			t.Errorf("%s: %d lines and %d bytes came back, of %d and %d", name, strings.Count(got, "\n"), len(got), count+4, want.Len())
		}
	}
}

// Flume's own Avro library reads what the avro_event serializer writes, and the AVRO deserializer gives what Flume's does.
func TestAvroFilesWithFlume(t *testing.T) {
	dir, theirDir := t.TempDir(), t.TempDir()
	logged := writeFile(t, dir, "app.log", countedLines("", 0, 1000)+"the end\n")
	codecs := []string{"null", "deflate", "snappy", "bzip2"} // the jars of Flume 1.11 disagree over zstandard
	var writer, ours, theirs agentFile
	for _, codec := range codecs {
		writer.flow(codec, "type=TAILDIR filegroups=f filegroups.f="+logged+" headers.f.k=v positionFile="+codec+".json", roomyChannel,
			rollInto(t, dir, codec)+" sink.serializer=avro_event sink.serializer.syncIntervalBytes=9000 sink.serializer.compressionCodec="+codec)
	}
	p := startRunnelAsFlume(t, dir, writer.String())
	for _, codec := range codecs {
		p.await(t, func() error { return positionIsAtEnd(filepath.Join(dir, codec+".json"), logged) })
	}
	p.stop(t)

	for _, codec := range codecs {
		must(t, os.CopyFS(filepath.Join(theirDir, codec), os.DirFS(filepath.Join(dir, codec))))
		source := "type=spooldir deserializer=AVRO spoolDir=" + codec
		if codec == "deflate" {
			source += " deserializer.schemaType=LITERAL"
		}
		ours.flow(codec, source, roomyChannel, rollInto(t, dir, "read-"+codec))
		theirs.flow(codec, source, roomyChannel, rollInto(t, theirDir, "read-"+codec))
	}
	flume, runnel := startFlume(t, theirDir, theirs.String()), startRunnelAsFlume(t, dir, ours.String())
	for _, codec := range codecs {
		want, got := flume.awaitRolled(t, theirDir, "read-"+codec, "the end\n"), runnel.awaitRolled(t, dir, "read-"+codec, "the end\n")
		if got != want || strings.Count(want, "of a log") != 1000 {
			t.Errorf("%s: got\n%.300q\nFlume gives\n%.300q", codec, got, want)
		}
	}
}
