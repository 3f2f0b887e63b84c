// Prints its own stack, and waits in it. With --allow-natives-syntax, total is optimised first,
// and has price inlined.
const fs = require("node:fs");
const vm = require("node:vm");

const borrow = vm.runInThisContext("(function borrow(job) {\n return job() + 1; })", {
  filename: "/srv/node_modules/pool/index.js",
});
const cell = new Int32Array(new SharedArrayBuffer(4));

function block(ms) {
  if (ms) fs.writeSync(1, `${new Error().stack}\nready\n`);
  return Atomics.wait(cell, 0, 0, ms).length;
}

function price(ms) {
  const twice = 2 * ms;
  return block(twice) + 1;
}

class Cart {
  total(ms) {
    const whole = ms | 0;
    return price(whole) + 1;
  }
}

const cart = new Cart();
if (process.execArgv.includes("--allow-natives-syntax")) {
  const prepare = "%PrepareFunctionForOptimization";
  const optimise = `(cart, price, block) => {
    %NeverOptimizeFunction(block); ${prepare}(price); ${prepare}(cart.total);
    cart.total(0); cart.total(0); %OptimizeFunctionOnNextCall(cart.total); }`;
  vm.runInThisContext(optimise)(cart, price, block);
}
const größe = () => cart.total(30000);
borrow(größe);
