package plan

import (
	"os"
	"reflect"
	"regexp"
	"testing"
)

func TestManualNamesEveryKeyAndItsExamplesLoad(t *testing.T) {
	manual, err := os.ReadFile("../docs/plan.md")
	if err != nil {
		t.Fatal(err)
	}
	var visit func(reflect.Type)
	visit = func(kind reflect.Type) {
		switch {
		case kind.Kind() == reflect.Slice, kind.Kind() == reflect.Map:
			visit(kind.Elem())
		case isTable(kind):
			for key, field := range fields(kind) {
				if !regexp.MustCompile("(?m)`" + key + "`|^" + key + ` =|\[` + key + `[.\]]`).Match(manual) {
					t.Errorf("the manual lacks %s", key)
				}
				visit(field.Type)
			}
		}
	}
	visit(reflect.TypeFor[personal]())
	for _, example := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllSubmatch(manual, -1) {
		load(t, FileName, string(example[1]))
	}
}
