int add(int amount) {
  static int total;
  return total += amount;
}
