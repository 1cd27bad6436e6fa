package hdfs

import (
	"errors"
	"io/fs"
	"strings"
)

// Beside [fs.ErrExist] and [fs.ErrNotExist], an [Exception] may match these.
var (
	ErrBadName = errors.New("HDFS cannot have a file of this name")
	ErrLeased  = errors.New("the file is open for another writer, or is being recovered")
	ErrStandby = errors.New("the NameNode is not the active one")
)

// ErrNoAnswer matches the error of a call that a NameNode may have carried out all the same.
var ErrNoAnswer = errors.New("no answer")

// An Exception is a server's refusal.
type Exception struct {
	Class   string // without its package
	Message string
}

// NewException keeps a Java exception's short name, and its message without the stack trace.
func NewException(class, message string) *Exception {
	message, _, _ = strings.Cut(message, "\n")
	return &Exception{class[strings.LastIndexAny(class, ".$")+1:], message}
}

func (e *Exception) Error() string { return e.Class + ": " + e.Message }

// Is sorts the exceptions that a writer acts on.
func (e *Exception) Is(target error) bool {
	switch e.Class {
	case "FileNotFoundException":
		return target == fs.ErrNotExist
	case "FileAlreadyExistsException":
		return target == fs.ErrExist
	case "AlreadyBeingCreatedException", "RecoveryInProgressException":
		return target == ErrLeased
	case "InvalidPathException", "ParentNotDirectoryException", "PathComponentTooLongException":
		return target == ErrBadName
	case "AccessControlException":
		return target == ErrBadName && strings.Contains(e.Message, "is not a directory")
	case "StandbyException", "ObserverRetryOnActiveException":
		return target == ErrStandby
	}
	return false
}

// CheckPath refuses a path that is not plain: one that climbs, that HDFS forbids or gives a special
// meaning, or that has control characters. Empty elements do no harm. The error matches [ErrBadName].
func CheckPath(path string) error {
	const longestName, longestPath, deepest = 255, 8000, 1000
	if len(path) > longestPath || strings.Count(path, "/") > deepest {
		return badName("is longer than 8000 bytes or deeper than 1000 folders")
	}
	for name := range strings.SplitSeq(path, "/") {
		switch {
		case name == "." || name == ".." || name == ".reserved" || name == ".snapshot":
			return badName("has the element " + name)
		case len(name) > longestName:
			return badName("has an element of more than 255 bytes")
		case strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == 0x7f || r == ':' || r == '\uFFFD' }):
			return badName("has a colon, a control character or bytes that are not UTF-8")
		}
	}
	return nil
}

type badName string

func (b badName) Error() string { return "the path " + string(b) }
func (badName) Unwrap() error   { return ErrBadName }
