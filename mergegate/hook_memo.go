package mergegate

import "sync"

// HookMemo remembers what the message hooks have made of a message during one merge. The hooks of queued
// tasks then run side by side, with their checks, and not again in each one's turn. A nil HookMemo remembers nothing.
type HookMemo struct {
	mu      sync.Mutex
	results map[string]hookResult
}

type hookResult struct {
	message string
	runs    []Run
}

func hookKey(v Verdict, hooks []job, message string) string {
	key := []string{string(v.baseTree), string(v.Tree), message}
	for _, j := range hooks {
		key = append(key, j.name, j.hook.Script)
	}
	return digest(key...)
}

// recall returns the result of hooks that have all passed on this message and tree.
func (m *HookMemo) recall(v Verdict, hooks []job, message string) (result hookResult, known bool) {
	if m == nil {
		return result, false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	result, known = m.results[hookKey(v, hooks, message)]
	return result, known
}

func (m *HookMemo) remember(v Verdict, hooks []job, message string, result hookResult) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.results == nil {
		m.results = map[string]hookResult{}
	}
	m.results[hookKey(v, hooks, message)] = result
}
