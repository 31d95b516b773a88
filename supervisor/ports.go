package supervisor

import (
	"crypto/sha256"
	"encoding/binary"
	"net"
	"slices"
	"strconv"
)

const portsPerBlock = 10

// checkPortLocked returns the first of ten ports for one run of the gate. They
// lie below the agents' range, so no task of any repository is ever given them.
func (s *supervisor) checkPortLocked() int {
	const lowest, blocks = 18000, 200
	sum := sha256.Sum256([]byte(s.home))
	start := int(binary.BigEndian.Uint16(sum[:]))
	var taken []int
	for _, t := range s.tasks {
		for _, j := range t.judging {
			taken = append(taken, j.port)
		}
	}
	for i := range blocks {
		if port := lowest + (start+i)%blocks*portsPerBlock; !slices.Contains(taken, port) && blockIsFree(port) {
			return port
		}
	}
	return lowest + start%blocks*portsPerBlock
}

func blockIsFree(first int) bool {
	for port := first; port < first+portsPerBlock; port++ {
		probe, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
		if err != nil {
			return false
		}
		_ = probe.Close()
	}
	return true
}
