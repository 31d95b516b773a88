// Package bench runs Sluice and tmux side by side on the same work and prints
// each figure beside its target. It reads /proc, so it runs on Linux only:
//
//	go test ./bench -bench . -benchtime 1x -timeout 30m
package bench
