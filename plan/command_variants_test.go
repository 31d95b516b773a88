package plan

import (
	"strings"
	"testing"
)

func TestOtherSpellingsOfACommandGetTheSameDecision(t *testing.T) {
	s := surroundings(t, "tree/package.json", `{"author": "Me <git@me.test>", "packageManager": "x-git@1"}`)
	for want, commands := range map[Decision]string{
		Confine: `curl -XPOST localhost:3000/a ¶ curl -sXGET http://localhost ¶ curl --retry 5 --retry-connrefused localhost:3000
			¶ curl --fail-with-body 127.0.0.1:80/a ¶ curl -so out localhost ¶ curl "${BASE:-http://localhost:3000}/a"
			¶ wget -qO- localhost
			¶ npm i simple-git@3 ¶ go get a.test/go-git@v5.1.0 ¶ npm ci ¶ make -C deploy test ¶ make -f deploy.mk lint
			¶ pnpm --filter deploy test
			¶ cd "$(git rev-parse --show-toplevel)" && chmod +x a ¶ pushd /; popd; chmod +x a ¶ sh -c 'cd /'; chmod +x a
			¶ for f in bin/* a; do chmod +x "$f"; done ¶ for d in a b; do chmod -R u+w $d/out; done ¶ chmod +x $(find . -name '*.sh')
			¶ git ls-files '*.sh' | xargs chmod +x ¶ find . | while read f; do chmod 644 "$f"; done ¶ ./bin/service --port 1
			¶ echo 'git push' > notes ¶ pnpm add vercel ¶ yarn why wrangler ¶ pnpm test deploy ¶ node src/publisher.js ¶ npx cap sync
			¶ npm run -s test deploy ¶ python tests/test_deploy.py ¶ echo 'git push' | bash lint.sh`,
		Ask: `for f in ~/bin/*; do chmod 000 "$f"; done ¶ for f in a ../b; do chmod 000 $f; done ¶ chmod 000 $(find ~ -type f)
			¶ find ~ | while read f; do chmod 600 "$f"; done ¶ ls -d ~/* | xargs chmod 600 ¶ env -C .. chmod 000 a
			¶ pushd sub; popd; chmod -R 000 .. ¶ sh -c 'cd sub'; chmod -R 000 .. ¶ curl -XPOST a.test localhost
			¶ curl "${BASE:-https://a.test}"
			¶ pnpm wrangler deploy ¶ yarn vercel --prod ¶ bun x vercel ¶ pnpm --filter web exec wrangler deploy ¶ pnpm --filter web deploy
			¶ yarn workspace web deploy ¶ yarn workspace web npm publish ¶ npm run --workspace web deploy ¶ npm run -s deploy
			¶ ./Deploy.sh
			¶ bash -o pipefail deploy.sh ¶ ./scripts/prod-deploy.sh ¶ npm run docs:publish ¶ ./gradlew :app:publish ¶ mkdocs gh-deploy
			¶ echo git push | sh ¶ bash <<< 'git push' ¶ bash -c -- 'git push' ¶ dotenv -e .env -- psql ¶ mise exec node@22 -- npm publish
			¶ pgcli ¶ sshpass -p a ssh b ¶ skopeo copy a b ¶ helmfile apply ¶ npx prisma migrate deploy ¶ supabase db push ¶ ngrok http 80
			¶ npm i git@forge.test:a/b.git ¶ service db stop ¶ /usr/sbin/service db stop ¶ cap production deploy`,
	} {
		for command := range strings.SplitSeq(commands, "¶") {
			if got := new(Plan).CheckSandboxed(strings.TrimSpace(command), nil, s); got.Decision != want {
				t.Errorf("%s: got %s", strings.TrimSpace(command), got.Decision)
			}
		}
	}
}
