package quickio_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/runnel-log/runnel/lib/quickio"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func pair(t *testing.T) (ours *quickio.Conn, theirs *net.TCPConn) {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	ours, theirs = must(quickio.Wrap(must(net.Dial("tcp", l.Addr().String())))), must(l.Accept()).(*net.TCPConn)
	t.Cleanup(func() {
		ours.Close()
		theirs.Close()
	})
	return ours, theirs
}

func noise(size int) []byte {
	data := make([]byte, size)
	must(rand.NewChaCha8([32]byte{}).Read(data))
	return data
}

func TestMoreThanASocketHoldsGoesThereAndBack(t *testing.T) {
	ours, theirs := pair(t)
	sent := noise(16 << 20)
	go func() {
		_, _ = io.Copy(theirs, theirs)
		theirs.Close()
	}()
	go func() {
		if n, err := ours.Write(sent); n != len(sent) || errors.Join(err, ours.CloseWrite()) != nil {
			t.Errorf("wrote %d bytes: %v", n, err)
		}
	}()
	if got, err := io.ReadAll(ours); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("got back %d of %d bytes: %v", len(got), len(sent), err)
	}
}

func TestFailuresAreThoseOfPackageNet(t *testing.T) {
	ours, theirs := pair(t)
	must(0, ours.SetDeadline(time.Now().Add(50*time.Millisecond)))
	if _, err := ours.Write(noise(32 << 20)); !errors.Is(err, os.ErrDeadlineExceeded) || !strings.HasPrefix(err.Error(), "write tcp") {
		t.Errorf("a write that nobody reads: %v", err)
	}
	must(0, errors.Join(ours.SetDeadline(time.Time{}), theirs.SetLinger(0), theirs.Close()))
	if _, err := ours.Read(make([]byte, 1)); !errors.Is(err, syscall.ECONNRESET) || !strings.HasPrefix(err.Error(), "read tcp") {
		t.Errorf("a read after a reset: %v", err)
	}
	ours.Close()
	if _, err := ours.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a read after Close: %v", err)
	}
}

func TestReadAtAgreesWithTheFilesOwn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	must(0, os.WriteFile(path, noise(100_000), 0o600))
	file := must(os.Open(path))
	defer file.Close()
	for _, offset := range []int64{0, 1, 70_000, 100_000, 1 << 33} {
		for _, size := range []int{0, 1, 30_000, 200_000} {
			got, want := make([]byte, size), make([]byte, size)
			n, err := quickio.ReadAt(file, got, offset)
			if wantN, wantErr := file.ReadAt(want, offset); n != wantN || !errors.Is(err, wantErr) || !bytes.Equal(got, want) {
				t.Errorf("%d bytes at %d: got %d and %v, want %d and %v", size, offset, n, err, wantN, wantErr)
			}
		}
	}
}
