package mockforge

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
)

// This file runs as much of GraphQL as the mock needs, so that an answer has the fields that were asked for and no others.

type arguments map[string]string

// resolver is the value of a field that takes arguments. Its result is nil if there is no such thing.
type resolver func(arguments) object

// selection is a field, or with onType an inline fragment.
type selection struct {
	alias, name, onType string
	args                arguments
	children            []selection
}

type parser struct {
	tokens    []string
	variables object
}

var graphQLToken = regexp.MustCompile(`\.\.\.|\$?\w+|"[^"]*"|[{}():]`)

func parseQuery(query string, variables object) []selection {
	p := parser{graphQLToken.FindAllString(query[max(0, strings.Index(query, "{")):], -1), variables}
	return p.selections()
}

func (p *parser) next() (token string) {
	if len(p.tokens) > 0 {
		token, p.tokens = p.tokens[0], p.tokens[1:]
	}
	return token
}

func (p *parser) skip(token string) bool {
	return len(p.tokens) > 0 && p.tokens[0] == token && p.next() != ""
}

func (p *parser) selections() (list []selection) {
	if !p.skip("{") {
		return nil
	}
	for len(p.tokens) > 0 && !p.skip("}") {
		s := selection{args: arguments{}}
		if p.skip("...") && p.skip("on") {
			s.onType = p.next()
		} else if s.alias = p.next(); p.skip(":") {
			s.name = p.next()
		}
		s.name = cmp.Or(s.name, s.alias)
		if p.skip("(") {
			p.arguments(s.args, ")")
		}
		s.children = p.selections()
		list = append(list, s)
	}
	return list
}

// arguments flattens input objects.
func (p *parser) arguments(into arguments, end string) {
	for len(p.tokens) > 0 && !p.skip(end) {
		name := p.next()
		if p.skip(":"); p.skip("{") {
			p.arguments(into, "}")
		} else if variable, ok := strings.CutPrefix(p.next(), "$"); !ok {
			into[name] = strings.Trim(variable, `"`)
		} else if value := p.variables[variable]; value != nil {
			into[name] = fmt.Sprint(value)
		}
	}
}

// execution collects a query's errors.
type execution struct{ errors []object }

func (e *execution) resolve(from object, selections []selection) object {
	if from == nil {
		return nil
	}
	result := object{}
	for _, s := range selections {
		if s.onType != "" {
			if from["__typename"] == s.onType {
				maps.Copy(result, e.resolve(from, s.children))
			}
			continue
		}
		value, exists := from[s.name]
		if !exists {
			e.errors = append(e.errors, object{"message": fmt.Sprintf("Field '%s' doesn't exist", s.name)})
		}
		switch value := value.(type) {
		case resolver:
			found := value(s.args)
			if found == nil {
				e.errors = append(e.errors, object{"type": "NOT_FOUND", "path": []string{s.alias}, "message": "Could not resolve " + s.name + "."})
			}
			result[s.alias] = e.resolve(found, s.children)
		case object:
			result[s.alias] = e.resolve(value, s.children)
		case []object:
			items := []object{}
			for _, item := range value {
				items = append(items, e.resolve(item, s.children))
			}
			result[s.alias] = items
		default:
			result[s.alias] = value
		}
	}
	return result
}

func (f *Forge) connection(nodes []object) resolver {
	return func(args arguments) object {
		first, _ := strconv.Atoi(args["first"])
		start, _ := strconv.Atoi(args["after"])
		start = min(start, len(nodes))
		end := min(start+min(first, f.pageSize), len(nodes))
		if last, err := strconv.Atoi(args["last"]); err == nil {
			start, end = max(0, len(nodes)-last), len(nodes)
		}
		return object{"nodes": nodes[start:end], "pageInfo": object{"hasNextPage": end < len(nodes), "endCursor": strconv.Itoa(end)}}
	}
}
