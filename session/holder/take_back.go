package holder

import (
	"bytes"
	"cmp"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

var errInUse = errors.New("another program has it open")

// Gone reports lines whose file has since been deleted, replaced or emptied.
func (l Lines) Gone() bool {
	now, exists := stampOf(l.Path)
	return !exists || now.Inode != l.Inode || len(l.Spans) > 0 && now.Size <= l.Spans[0].Start
}

// TakeBack removes from one file what was relayed to it and is still there, and puts back what that replaced.
// It changes nothing unless it has the file to itself, since a line that another process added meanwhile would be lost.
func TakeBack(path string, all []Lines) error {
	now, _ := stampOf(path)
	all = slices.DeleteFunc(slices.Clone(all), func(l Lines) bool { return l.Inode != now.Inode })
	slices.SortFunc(all, func(a, b Lines) int { return b.Opened.Compare(a.Opened) })
	from := int64(math.MaxInt64)
	for _, l := range all {
		if l.Created || len(l.Replaced) > 0 {
			from = 0
		}
		for _, span := range l.Spans {
			from = min(from, span.Start)
		}
	}
	if from > now.Size {
		return nil
	}
	file, err := os.OpenFile(path, os.O_RDWR|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	const patience, pace = time.Second, 10 * time.Millisecond
	shared := excludeOthers(file)
	for began := time.Now(); errors.Is(shared, errInUse) && time.Since(began) < patience; shared = excludeOthers(file) {
		time.Sleep(pace)
	}
	held, err := io.ReadAll(io.NewSectionReader(file, from, math.MaxInt64-from))
	if err != nil {
		return err
	}
	rest := withoutLines(held, from, all)
	switch unwanted := len(rest) == 0 && slices.ContainsFunc(all, func(l Lines) bool { return l.Created }); {
	case !unwanted && bytes.Equal(rest, held):
		return nil
	case shared != nil:
		return shared
	case unwanted:
		return os.Remove(path)
	}
	if len(rest) > len(held) { // so that a full disk shows before anything is overwritten
		if _, err := file.WriteAt(rest[len(held):], from+int64(len(held))); err != nil {
			return errors.Join(err, file.Truncate(from+int64(len(held))))
		}
	}
	if _, err := file.WriteAt(rest, from); err != nil {
		return err
	}
	return file.Truncate(from + int64(len(rest)))
}

// withoutLines takes the part of a file from an offset on, and its lines with the latest first. What one tree replaced may have the lines of others.
func withoutLines(data []byte, from int64, all []Lines) []byte {
	for {
		var found []bool
		data, found = cutSpans(data, from, all)
		var replaced []byte
		var earlier []Lines
		for i, l := range all {
			if replaced == nil && len(l.Replaced) > 0 && (found[i] || len(l.Spans)+len(data) == 0) {
				replaced = l.Replaced
			} else if !found[i] {
				earlier = append(earlier, l)
			}
		}
		if replaced == nil {
			return data
		}
		data, all = slices.Concat(replaced, data), earlier
	}
}

// cutSpans leaves out the spans that still hold what was written, and reports which of the lines had one.
func cutSpans(data []byte, from int64, all []Lines) (rest []byte, found []bool) {
	type owned struct {
		Span
		by int
	}
	var spans []owned
	for i, l := range all {
		for _, s := range l.Spans {
			if s.Start, s.End = s.Start-from, s.End-from; s.End <= int64(len(data)) && crc32.ChecksumIEEE(data[s.Start:s.End]) == s.Sum {
				spans = append(spans, owned{s, i})
			}
		}
	}
	slices.SortStableFunc(spans, func(a, b owned) int { return cmp.Compare(a.Start, b.Start) })
	found, next := make([]bool, len(all)), int64(0)
	for _, s := range spans {
		if s.Start >= next {
			rest, next, found[s.by] = append(rest, data[next:s.Start]...), s.End, true
		}
	}
	return append(rest, data[next:]...), found
}
