package follow

import (
	"bytes"
	"errors"
	"io/fs"
	"log/slog"
	"os"

	"github.com/runnel-log/runnel/lib/safefile"
)

// A StateFile is a [Store] in one private file.
type StateFile struct {
	Path string
	// Note is a line that is saved with the state, for the owner's use. Load sets it.
	Note string
}

// Load returns the saved state, or nil if there is none. Of a damaged file it returns what is left.
func (f *StateFile) Load(log *slog.Logger) (*State, error) {
	text, err := os.ReadFile(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	note, text, _ := bytes.Cut(text, []byte("\n"))
	f.Note = string(note)
	s := new(State)
	if err := s.UnmarshalText(text); err != nil {
		log.Warn("saved positions are damaged; some files may be read again", "path", f.Path, "error", err)
	}
	return s, nil
}

// Save replaces the file.
func (f *StateFile) Save(s *State) error {
	const usualTrail = 160
	text := make([]byte, 0, usualTrail*(2+len(s.trails)))
	text, err := s.AppendText(append(append(text, f.Note...), '\n'))
	if err != nil {
		return err
	}
	return safefile.Replace(f.Path, 0o600, safefile.From(bytes.NewReader(text)))
}
