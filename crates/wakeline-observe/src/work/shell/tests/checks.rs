use super::assert_effects;

/// The commands are separated by commas.
#[track_caller]
fn assert_all(expected: &str, commands: &str) {
    assert_effects(commands.split(',').map(|command| (command.trim(), expected)));
}

#[test]
fn test_runners_are_tests() {
    assert_all(
        "Test",
        "cargo test -p a, cargo +nightly nextest run, pytest -xvs tests/, python3.12 -m unittest discover,
        python manage.py test, python tests/test_a.py, tox -e py312, npm test, npm t, npm run test:unit -- -u,
        npm --prefix web test, npm -w web run test, pnpm --filter web test, pnpm -w test, yarn jest,
        yarn workspace web test, bun test, node --test, deno test, npx playwright test, go test -v ./...,
        ./gradlew :app:testDebugUnitTest --tests Lint, ./mvnw -q -pl build clean test, sbt test, dotnet test,
        bundle exec rspec, bin/rails test, rake spec, vendor/bin/phpunit, php artisan test, composer test,
        swift test, xcodebuild -scheme Build test, mix test, flutter test, ctest -V, make -C x -j4 test,
        make check, ninja -C build test, bazel test //..., just test build, task test, mise run test,
        ./scripts/test, bash run_tests.sh",
    );
}

#[test]
fn compilers_and_build_tools_are_builds() {
    assert_all(
        "Build",
        "cargo build --release, cargo test --no-run, npm run build, pnpm -r build, npx vite build, tsc -b,
        go build ./..., gradle :test-utils:build -x test, gradle compileTestJava, mvn package -DskipTests,
        dotnet build, swift build, mix compile, make, make -j 8 CC=clang, make clean all, ninja -v -C build,
        cmake --build build -j, g++ -o a a.cc, bazel build //a, uv build",
    );
}

#[test]
fn linters_and_format_checks_are_lints() {
    assert_all(
        "Lint",
        "cargo clippy -- -D warnings, cargo fmt --all -- --check, ruff check ., ruff format --check,
        black --check ., yarn lint, npm run format:check, npx eslint src, pnpm prettier --check ., go vet,
        golangci-lint run, ./gradlew spotlessCheck, bundle exec rubocop, mix credo, dart analyze,
        shellcheck a.sh, bash -n a.sh, pre-commit run -a, make lint",
    );
}

#[test]
fn type_checkers_are_type_checks() {
    assert_all(
        "TypeCheck",
        "cargo check, mypy src, uvx ty check, npx tsc --noEmit, pnpm tsc, pnpm typecheck, npm run type-check,
        npm run check:types, vendor/bin/phpstan analyse, mix dialyzer",
    );
}

#[test]
fn wrappers_are_seen_through() {
    assert_all(
        "Test",
        "A=1 B='x y' pytest, env -u A B=1 pytest, time timeout -k 5 60 nice -n 5 pytest, sudo -u me pytest,
        bash -lc 'cd a && pytest', sh -c \"bash -c 'pytest'\", npx -y jest@29, pnpm --filter a exec vitest,
        pnpm dlx vitest, bunx vitest, uv run --with x python -m pytest, poetry run pytest, pipenv run pytest,
        python -m coverage run -m pytest, node_modules/.bin/jest, .venv/bin/pytest, time (pytest)",
    );
}

#[test]
fn a_mention_or_a_chore_is_not_a_check() {
    assert_all(
        "",
        "echo pytest, git commit -m \"npm test\", pip install pytest, python -m pip install mypy, which pytest,
        command -v pytest, pytest --version, cargo test --help, pytest --collect-only, cargo nextest list,
        test -f x, /usr/bin/test -f x, make clean, make -n test, make install, tsc -v,
        npm install jest, yarn add eslint, npm run dev, npm run test:setup, npm ci,
        cargo add test, go run build, cmake -B build, cmake --build b --target clean, python -c pytest,
        just --list, mkdir build, uv add pytest, python app.py test, ./build/app, mise install",
    );
    assert_effects([("grep -r \"cargo test\"", "Search ."), ("cat test_x.py", "Read test_x.py")]);
}

#[test]
fn one_command_can_run_several_kinds() {
    assert_effects([("make lint test test-e2e", "Lint, Test")]);
}
