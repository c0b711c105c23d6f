// A loop that is hot enough to be compiled, and a value that differs between runs.
let total = 0;
for (let i = 0; i < 3e6; i++) total = (total + i) % 1000003;
console.log(total, Math.random());
