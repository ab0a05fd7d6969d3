// Records each test of node:test, Jest, Vitest and Mocha, as checks/recordings.py describes.
// Every Node below a check loads this, so it keeps to the syntax of Node 8. It changes no runner's options or reporters.
'use strict'
const { existsSync, readFileSync, realpathSync, unlinkSync, writeFileSync } = require('fs')
const Module = require('module')
const path = require('path')

const RESULTS = 'LOOP_ENGINEER_RESULTS'
const ADDED = 'LOOP_ENGINEER_ADDED'

// A fault of ours costs the results, never the check.
const quietly = fn => (...args) => {
  try {
    return fn(...args)
  } catch (error) {
    return undefined
  }
}
const describe = error => String((error && error.message) || error || '')
const nested = (parents, name) => [...parents, name].filter(Boolean).join('::')

// Gives nothing inside another runner. Else `close(rows)` ends the recording, and `close()` withdraws it.
const start = quietly(run => {
  const { env } = process
  const added = JSON.parse(env[ADDED])
  const unique = `${process.pid}x${process.hrtime().join('')}`
  const file = path.join(env[RESULTS], `${run || unique}-${unique}.json`)
  const hidden = {}
  writeFileSync(file, '')
  for (const name of [RESULTS, ADDED, ...Object.keys(added)].filter(name => name in env)) {
    hidden[name] = env[name]
    env[name] = env[name].replace(added[name] || env[name], '')
    if (!env[name]) delete env[name]
  }
  let open = true
  return quietly(rows => {
    if (!open) return
    open = false
    Object.assign(env, hidden)
    if (rows) writeFileSync(file, JSON.stringify(rows))
    else unlinkSync(file)
  })
})

// `node --test` runs each file in a process of its own, where the events of its reporter pass through a stream.
function watchNodeTest(file) {
  const source = readFileSync(file, 'utf8')
  const close = start(process.ppid)
  if (!close) return
  const levels = [[]]
  let waiting = 0
  let planned = false
  let crash
  const listen = quietly((type, data) => {
    if (type === 'test:enqueue') waiting++
    if (type === 'test:plan' && !data.nesting) planned = true
    if (type !== 'test:pass' && type !== 'test:fail') return
    waiting--
    const { error, type: kind } = data.details
    const skipped = [data.skip, data.todo].some(flag => flag !== undefined && flag !== false)
    const status = skipped ? 'skipped' : error ? 'failed' : 'passed'
    const children = levels.splice(data.nesting + 1)[0] || []
    const node = { name: data.name, suite: kind === 'suite', status, error, children }
    levels[data.nesting] = levels[data.nesting] || []
    levels[data.nesting].push(node)
  })
  const rows = (nodes, parents, test, inherited) => [].concat(...nodes.map(node => {
    const own = node.error && node.error.failureType !== 'subtestsFailed' ? node.error : undefined
    const failure = describe(inherited || (own && (own.cause || own)) || node.error)
    if (node.suite && own && !node.children.length) return [[file, '', 'uncollected', failure]]
    const [outer, inner] = test ? [parents, [...test, node.name]] : [[...parents, node.name], node.suite ? null : []]
    const below = rows(node.children, outer, inner, node.suite ? inherited || (own && (own.cause || own)) : inherited)
    const name = nested(outer) + (inner && inner.length ? `[${inner.join('/')}]` : '')
    const status = inherited && node.status === 'passed' ? 'failed' : node.status
    return node.suite ? below : [[file, name, status, failure], ...below]
  }))

  const { Readable, Stream } = require('stream')
  Object.defineProperty(Readable.prototype, 'emit', {
    configurable: true,
    writable: true,
    value: function emit(type, data) {
      if (this && this.constructor && this.constructor.name === 'TestsStream') listen(type, data)
      return Stream.prototype.emit.apply(this, arguments)
    },
  })
  let drained = false
  process.once('beforeExit', () => (drained = true))
  process.on('uncaughtExceptionMonitor', error => (crash = crash || error))
  process.on('exit', quietly(code => {
    const found = rows(levels[0] || [], [], null)
    const failed = code || process.exitCode
    if (!found.length && !waiting && !source.includes('node:test')) {
      // Node counts a plain script as one test. A helper is none.
      if (failed) close([[file, '', crash && crash.code === 'ERR_ASSERTION' ? 'failed' : 'uncollected', describe(crash)]])
      else close(source.includes('assert') ? [[file, '', 'passed', '']] : undefined)
    } else if (failed && !found.some(row => row[2] === 'failed' || row[2] === 'uncollected')) {
      close([...found, [file, '', 'uncollected', describe(crash)]])
    } else if (failed || planned || drained || (found.length && waiting <= 0)) close(found)
  }))
}

// Jest's exports cannot be assigned to.
const replacing = (exported, name, value) => Object.defineProperties({}, Object.assign(
  Object.getOwnPropertyDescriptors(exported), { [name]: { value, enumerable: true, configurable: true, writable: true } }
))

// Jest adds each file's results to an object that it makes here.
let jestResults
const watchJestResults = exported => replacing(exported, 'makeEmptyAggregatedTestResult', () =>
  (jestResults = exported.makeEmptyAggregatedTestResult()))

function watchJest(core) {
  const STATUS = { passed: 'passed', failed: 'failed' }
  const rows = ({ results }) => [].concat(...results.testResults.map(file => {
    const project = file.displayName ? `[${file.displayName.name || file.displayName}]` : ''
    const found = file.testResults.map(test => {
      const name = nested(test.ancestorTitles, test.title) + project
      return [file.testFilePath, name, STATUS[test.status] || 'skipped', (test.failureMessages || [])[0] || '']
    })
    const broken = file.testExecError && !found.length
    return broken ? [[file.testFilePath, '', 'uncollected', describe(file.testExecError)]] : found
  }))
  const runCLI = (argv, ...rest) => {
    const close = !['listTests', 'showConfig', 'clearCache', 'watch', 'watchAll'].some(flag => argv[flag]) && start()
    if (!close) return core.runCLI(argv, ...rest)
    process.on('exit', quietly(code => {
      const results = jestResults // a global teardown may end the process once every file has run
      if (results && results.testResults.length === results.numTotalTestSuites) close(rows({ results }))
      else if (code) close() // as with --bail
    }))
    return core.runCLI(argv, ...rest).then(
      result => (close(quietly(rows)(result)), result),
      error => (close(), Promise.reject(error))
    )
  }
  return replacing(core, 'runCLI', runCLI)
}

function watchMocha(Mocha) {
  const { loadFilesAsync, run } = Mocha.prototype
  const loading = new WeakMap()
  if (loadFilesAsync) {
    Mocha.prototype.loadFilesAsync = function (...args) {
      const close = start()
      if (!close) return loadFilesAsync.apply(this, args)
      let file = ''
      loading.set(this, close)
      this.suite.on('pre-require', (context, name) => (file = name || file))
      return loadFilesAsync.apply(this, args).catch(error => {
        close([[path.resolve(file), '', 'uncollected', describe(error)]])
        throw error
      })
    }
  }
  Mocha.prototype.run = function (done, ...rest) {
    const close = loading.get(this) || start()
    loading.delete(this)
    if (!close) return run.call(this, done, ...rest)
    const rows = new Map()
    const note = (test, status, error) =>
      rows.set(test.id || test, [test.file || '', nested(test.titlePath()), status, describe(error)])
    const finish = () => close([...rows.values()])
    const runner = run.call(this, (...result) => (finish(), done && done(...result)), ...rest)
    // An `after` hook may end the process once every test has run.
    process.on('exit', code => (runner.total && rows.size >= runner.total ? finish() : code && close()))
    runner.on('pass', quietly(test => note(test, 'passed')))
    runner.on('pending', quietly(test => note(test, 'skipped')))
    runner.on('fail', quietly((test, error) => {
      if (test.type !== 'hook' || !test.parent.eachTest) return note(test, 'failed', error)
      // A hook stands for the tests that it kept from running or, if there are none, for those that it followed.
      const tests = []
      test.parent.eachTest(one => one.isPending() || tests.push(one))
      const unrun = tests.filter(one => !rows.has(one.id || one))
      for (const one of unrun.length ? unrun : tests) note(one, 'failed', error)
    }))
    return runner
  }
}

// Naming a reporter would displace those of the project. But each built-in one is handed the object with the results.
function watchVitest(folder) {
  const rows = (task, file, parents, inherited) => {
    const { state, errors } = task.result || {}
    const error = (state === 'fail' && errors && errors[0]) || inherited
    if (!task.tasks) {
      const name = nested(parents, task.name) + (file.projectName ? `[${file.projectName}]` : '')
      const failed = state === 'fail' || (inherited && task.mode !== 'todo')
      return [[file.filepath, name, failed ? 'failed' : state === 'pass' ? 'passed' : 'skipped', describe(error)]]
    }
    if (error && task === file && !task.tasks.length) return [[file.filepath, '', 'uncollected', describe(error)]]
    return [].concat(...task.tasks.map(one => rows(one, file, task === file ? [] : [...parents, task.name], error)))
  }
  const attach = quietly(vitest => {
    const close = start()
    const all = quietly(() => [].concat(...vitest.state.getFiles().map(file => rows(file, file, []))))
    if (close) process.on('exit', () => close(all()))
  })
  const entry = ['reporters.js', 'node.js'].map(name => path.join(folder, 'dist', name)).find(existsSync)
  const load = new Function('url', 'return import(url)')
  load(require('url').pathToFileURL(entry).href).then(exported => {
    for (const name of Object.keys(exported).filter(name => /Reporter$/.test(name))) {
      const { prototype } = exported[name]
      const onInit = prototype && prototype.onInit
      if (!onInit) continue
      prototype.onInit = function (vitest, ...rest) {
        attach(vitest)
        return onInit.call(this, vitest, ...rest)
      }
    }
  }).catch(() => {})
}

function watchRequire() {
  const load = Module._load
  const seen = new WeakMap()
  const watched = quietly((request, exported) => {
    if (seen.has(exported)) return seen.get(exported)
    if (request === '@jest/core') seen.set(exported, watchJest(exported))
    else if (request === '@jest/test-result') seen.set(exported, watchJestResults(exported))
    else if (typeof exported === 'function' && exported.prototype.loadFiles && exported.prototype.run) {
      seen.set(exported, exported)
      watchMocha(exported)
    }
    return seen.get(exported)
  })
  Module._load = function (request) {
    const exported = load.apply(this, arguments)
    return (/^@jest\/(core|test-result)$|\bmocha(\.c?js)?$/.test(request) && watched(request, exported)) || exported
  }
}

quietly(() => {
  if (!process.env[RESULTS] || parseInt(process.versions.node) < 12 || !require('worker_threads').isMainThread) return
  const script = quietly(realpathSync)(process.argv[1]) || ''
  if (process.env.NODE_TEST_CONTEXT === 'child-v8') watchNodeTest(script)
  else if (path.basename(script) !== 'vitest.mjs') watchRequire()
  else if (!process.argv.some(word => word === 'list' || word === 'bench')) watchVitest(path.dirname(script))
})()
