//go:build !linux

package child

import "os"

// unread returns 0, as only Linux tells the writer how many bytes lie in a pipe.
func unread(*os.File) uint32 { return 0 }
