"""Pure rules: which memories belong together, and what to say of them."""
