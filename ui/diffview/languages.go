package diffview

import "github.com/alecthomas/chroma/v2"

func languages() []language {
	const (
		flow   = "if else for while do switch case default break continue return "
		object = "class interface enum extends implements new this super try catch finally throw import package " +
			"public private protected static abstract final "
		scalar = "void bool boolean char byte short int long float double "
	)
	type rules = []chroma.Rule
	annotation := rule(`@[\w.]+`, chroma.NameFunction)
	character := rule(`'(?:\\[^'\n]+|\\'|[^\\\n])'`, chroma.LiteralString)
	variable := rule(`\$(?:\w+|\{[^}\n]{1,80}\}|[@#?*!<^])`, chroma.KeywordType)
	return []language{
		{
			files: ".go go.mod go.work", comment: "//", block: "/* */", quotes: `" '`, long: "`",
			keywords: "if else for switch case default break continue return chan const defer fallthrough func go goto " +
				"import interface map package range select struct type var",
			types: "any bool byte comparable error float32 float64 int int8 int16 int32 int64 rune string uint uint8 " +
				"uint16 uint32 uint64 uintptr",
		},
		{
			files:   ".js .jsx .mjs .cjs .ts .tsx .mts .cts",
			comment: "//", block: "/* */", quotes: `" '`, long: "`", first: rules{annotation},
			keywords: flow + object + "as async await const declare delete export from function in instanceof keyof let namespace of " +
				"readonly satisfies type typeof var yield",
			types: "any bigint boolean never number object string symbol unknown void",
		},
		{
			files: ".py .pyi .bzl .star", comment: "#", quotes: `" '`, long: `""" '''`, first: rules{annotation},
			keywords: "and as assert async await break case class continue def del elif else except finally for from " +
				"global if import in is lambda match nonlocal not or pass raise return try while with yield",
			types: "bool bytes cls dict float int list object self set str tuple",
		},
		{
			files: ".rs", comment: "//", block: "/* */", quotes: `"`,
			first: rules{character, rule(`#!?\[[^\]\n]{0,200}\]|\b[a-z_]{1,40}!(?=[(\[{])`, chroma.NameFunction)},
			keywords: "as async await break const continue crate dyn else enum extern fn for if impl in let loop match " +
				"mod move mut pub ref return self static struct super trait type unsafe use where while",
			types: "bool char f32 f64 i8 i16 i32 i64 i128 isize str u8 u16 u32 u64 u128 usize",
		},
		{
			files: ".c .h .cc .cpp .cxx .hh .hpp .m .mm .cu", comment: "//", block: "/* */", quotes: `" '`,
			first: rules{rule(`^[ \t]*#[ \t]*\w+`, chroma.Keyword)},
			keywords: flow + "auto catch class const constexpr delete enum explicit extern friend goto inline namespace new " +
				"noexcept operator override private protected public sizeof static struct template this throw try " +
				"typedef typename union using virtual volatile",
			types: scalar + "signed unsigned size_t int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t",
		},
		{
			files: ".java .cs .dart .groovy .gradle", comment: "//", block: "/* */", quotes: `" '`, long: `"""`, first: rules{annotation},
			keywords: flow + object + "assert async await const def foreach in instanceof internal is namespace override readonly record " +
				"sealed struct synchronized throws using var virtual volatile yield",
			types: scalar + "decimal dynamic object string",
		},
		{
			files: ".kt .kts .scala .swift", comment: "//", block: "/* */", quotes: `"`, long: `"""`, first: rules{annotation, character},
			keywords: flow + object + "as async await companion data def defer extension fun func guard in init internal is let match " +
				"object override protocol sealed self struct suspend throws trait typealias val var when where with",
			types: "some any",
		},
		{
			files: ".rb .rake .gemspec gemfile rakefile .ex .exs", comment: "#", quotes: `" '`, long: `"""`,
			first: rules{annotation, rule(`(?<![:\w]):\w+`, chroma.LiteralNumber)},
			keywords: "alias and begin break case class cond def defmodule defp do else elsif end ensure fn for if import " +
				"in module next not or raise require rescue return then unless until use when while with yield",
			types: "self",
		},
		{
			files: ".php", comment: "// #", block: "/* */", quotes: `" '`, first: rules{variable},
			keywords: flow + object + "as const echo elseif fn foreach function match namespace readonly require trait use yield",
			types:    "array bool float int mixed string void",
		},
		{
			files: ".lua", comment: "--", block: "--[[ ]]", quotes: `" '`,
			keywords: "and break do else elseif end for function goto if in local not or repeat return then until while",
		},
		{
			files: ".zig .proto .sol", comment: "//", block: "/* */", quotes: `" '`, first: rules{annotation},
			keywords: flow + "catch comptime const contract defer enum errdefer fn function import message oneof option optional " +
				"package pub repeated returns rpc service struct syntax test try union var",
			types: "bool bytes double f32 f64 float i32 i64 int32 int64 string u8 u32 u64 uint32 uint64 usize void",
		},
		{
			files: ".sh .bash .zsh .fish .bashrc .zshrc .envrc", comment: "#", quotes: `" '`, first: rules{variable},
			keywords: "case do done elif else esac exec exit export fi for function if in local readonly return set shift " +
				"source then trap unset until while",
		},
		{
			files: "makefile gnumakefile justfile .mk", comment: "#", quotes: `" '`,
			first:    rules{variable, rule(`\$\([\w.-]+\)`, chroma.KeywordType), rule(`^[\w./% -]+(?=:(?!=))`, chroma.NameFunction)},
			keywords: "define else endef endif export ifdef ifeq ifndef ifneq include",
		},
		{
			files: "dockerfile containerfile .dockerfile", comment: "#", quotes: `" '`, prose: true,
			first: rules{variable, rule(`^[A-Z]+\b`, chroma.Keyword)},
		},
		{
			files: ".sql", comment: "--", block: "/* */", quotes: `'`, anyCase: true,
			keywords: "add alter and as begin by cascade case check column commit constraint create default delete " +
				"distinct drop else end exists foreign from group having if in index inner insert into is join key " +
				"left limit not on or order primary references returning select set table then union unique update " +
				"values view when where with",
			types: "bigint boolean date int integer jsonb numeric serial text timestamp timestamptz uuid varchar",
		},
		{
			files: ".json .jsonc .json5 .jsonl .ipynb", comment: "//", quotes: `"`,
			first: rules{rule(`"(?>\\.|[^\\"\n])*"(?= *:)`, chroma.NameFunction)},
		},
		{
			files: ".yaml .yml", comment: "#", quotes: `" '`,
			first: rules{rule(`(?<!\S)[\w./-]+(?=:\s)`, chroma.NameFunction)},
		},
		{
			files:   ".toml .ini .cfg .conf .env .properties .editorconfig .tf .hcl .nix .gitignore .gitattributes",
			comment: "#", quotes: `" '`, long: `""" '''`,
			first: rules{rule(`^\[.*\]`, chroma.Keyword), rule(`^[ \t]*[\w.-]+(?= *=)`, chroma.NameFunction)},
		},
		{
			files: ".css .scss .less", block: "/* */", quotes: `" '`,
			first: rules{
				variable, rule(`@[\w-]+`, chroma.Keyword), rule(`#[0-9a-fA-F]{3,8}\b`, chroma.LiteralNumber),
				rule(`(?<![\w.#:-])[\w-]+(?=: )`, chroma.NameFunction), rule(`[.#][a-zA-Z][\w-]*`, chroma.KeywordType),
			},
		},
		{
			files: ".html .htm .xml .svg .vue .svelte .astro .plist .csproj", block: "<!-- -->", quotes: `"`, prose: true,
			first: rules{rule(`</?[\w:.-]+|/?>`, chroma.Keyword), rule(`(?<!\S)[\w:@.-]+(?==)`, chroma.NameFunction)},
		},
		{
			files: ".md .markdown .mdx", block: "<!-- -->", prose: true,
			first: rules{
				rule(`^#{1,6} .*`, chroma.Keyword), rule("^```.*|`[^`\\n]+`", chroma.LiteralString),
				rule(`^ *(?:[-*+>]|\d+\.) `, chroma.LiteralNumber), rule(`\*\*[^*\n]+\*\*`, chroma.KeywordType),
				rule(`\[[^\]\n]{1,200}\]\([^)\n]*\)`, chroma.NameFunction),
			},
		},
	}
}
