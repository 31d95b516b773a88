package plain

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooBig is wrapped by ReadFile's error for a file past its limit.
var ErrTooBig = errors.New("past the limit")

// ReadFile reads a regular file of at most limit bytes. It never waits on a
// pipe. flags are added to those that the file is opened with.
func ReadFile(path string, limit int, flags int) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|flags, 0)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("can't be read: %w", failure.Err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("is a directory, a pipe or a device, not a file")
	}
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if err != nil {
		return nil, fmt.Errorf("can't be read: %w", err)
	}
	if len(data) > limit {
		return nil, fmt.Errorf("is %w of %s", ErrTooBig, Size(limit))
	}
	return data, nil
}

// Decode turns a file into text with no byte-order mark and plain line ends.
// If it isn't text, badLine is the first line that shows it.
func Decode(data []byte) (text string, badLine int) {
	data, _, _ = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	number := 0
	for line := range bytes.Lines(data) {
		if number++; badLine == 0 && (!utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0) {
			badLine = number
		}
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), badLine
}

// Size words a limit in bytes: "24 KB", "1 MB".
func Size(limit int) string {
	if limit%(1<<20) == 0 {
		return fmt.Sprintf("%d MB", limit>>20)
	}
	return fmt.Sprintf("%d KB", limit>>10)
}
