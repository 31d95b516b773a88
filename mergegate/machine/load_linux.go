package machine

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// IdleMeter measures how many cores have nothing to do. Its zero value is ready to use.
type IdleMeter struct {
	at    time.Time
	ticks int64
}

// Read returns the mean since the last reading. The first one is not known.
func (m *IdleMeter) Read() (cores float64, known bool) {
	const ticksPerSecond = 100
	var other, idle, waiting int64
	stat, _ := os.ReadFile("/proc/stat")
	if _, err := fmt.Sscanf(string(stat), "cpu %d %d %d %d %d", &other, &other, &other, &idle, &waiting); err != nil || idle == 0 {
		return 0, false
	}
	last := *m
	m.at, m.ticks = time.Now(), idle+waiting
	return float64(m.ticks-last.ticks) / ticksPerSecond / m.at.Sub(last.at).Seconds(), !last.at.IsZero()
}

// AvailableMemory returns the bytes that new work can have without swapping, within the limits of this process's control groups.
func AvailableMemory() int64 { return availableMemory("/") }

func availableMemory(root string) int64 {
	available := int64(math.MaxInt64)
	if kilobytes, ok := figure(filepath.Join(root, "proc/meminfo"), "MemAvailable:"); ok {
		available = kilobytes << 10
	}
	groups, _ := os.ReadFile(filepath.Join(root, "proc/self/cgroup"))
	for line := range strings.Lines(string(groups)) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		mount, limitFile, usageFile, cacheKey := "sys/fs/cgroup", "memory.max", "memory.current", "inactive_file"
		if len(parts) < 3 || !filepath.IsAbs(parts[2]) || parts[1] != "memory" && parts[1] != "" {
			continue
		}
		if parts[1] == "memory" {
			mount, limitFile, usageFile, cacheKey = mount+"/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"
		}
		for group, last := parts[2], ""; group != last; group, last = filepath.Dir(group), group {
			dir := filepath.Join(root, mount, group)
			if limit, ok := figure(filepath.Join(dir, limitFile), ""); ok {
				usage, _ := figure(filepath.Join(dir, usageFile), "")
				cache, _ := figure(filepath.Join(dir, "memory.stat"), cacheKey)
				available = min(available, limit-max(0, usage-cache))
			}
		}
	}
	return available
}

// figure returns the number after key in a file, or with no key the file's first word.
func figure(file, key string) (n int64, ok bool) {
	text, _ := os.ReadFile(file)
	words := strings.Fields(string(text))
	at := slices.Index(words, key) + 1
	if at == len(words) || at == 0 && key != "" {
		return 0, false
	}
	n, err := strconv.ParseInt(words[at], 10, 64)
	return n, err == nil
}
